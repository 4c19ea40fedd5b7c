package io.github.flink.gcp.connector.transport;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.netty.shaded.io.netty.buffer.AbstractByteBufAllocator;
import io.grpc.netty.shaded.io.netty.buffer.AdaptiveByteBufAllocator;
import io.grpc.netty.shaded.io.netty.buffer.ByteBuf;
import io.grpc.netty.shaded.io.netty.buffer.ByteBufAllocator;
import io.grpc.netty.shaded.io.netty.buffer.UnpooledDirectByteBuf;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The direct memory into which gRPC copies the requests of all connections. It keeps a few buffers,
 * and hands out the one used last, which is still in the CPU's cache. Netty's allocators keep
 * unmapping and zeroing their chunks under this load. Thread-safe.
 */
final class FramePool implements AutoCloseable {

    private static final int SMALLEST_BYTES = 512;
    private static final int SIZES_PER_DOUBLING = 16;

    /** A small frame counts as this much, for the call that comes with it. */
    private static final int LEAST_WEIGHT = 4096;

    private final ByteBufAllocator netty = new AdaptiveByteBufAllocator();
    private final MemoryShare share = new MemoryShare(MemoryShare.Pool.SPARE);

    @GuardedBy("this")
    private final Map<Integer, ArrayDeque<Frame>> spare = new HashMap<>();

    @GuardedBy("this")
    private int spareBytes;

    /**
     * Returns the allocator of one connection. Only gRPC's frames have a fixed size, so the rest is
     * left to Netty.
     */
    ByteBufAllocator reportingTo(Outflow outflow) {
        return new AbstractByteBufAllocator(true) {
            @Override
            protected ByteBuf newDirectBuffer(int capacity, int most) {
                return capacity == most
                        ? take(capacity).lendTo(outflow)
                        : netty.directBuffer(capacity, most);
            }

            @Override
            protected ByteBuf newHeapBuffer(int capacity, int most) {
                return netty.heapBuffer(capacity, most);
            }

            @Override
            public boolean isDirectBufferPooled() {
                return true;
            }
        };
    }

    private Frame take(int bytes) {
        int step = Math.max(SMALLEST_BYTES, Integer.highestOneBit(bytes) / SIZES_PER_DOUBLING);
        int capacity = (bytes + step - 1) & -step;
        Frame used = takeSpare(capacity);
        return used != null ? used : new Frame(capacity);
    }

    private synchronized @Nullable Frame takeSpare(int capacity) {
        ArrayDeque<Frame> fitting = spare.get(capacity);
        Frame frame = fitting == null ? null : fitting.pollLast();
        if (frame != null) {
            spareBytes -= frame.weight;
        } else if (spareBytes + Math.max(LEAST_WEIGHT, capacity) > share.bytes()) {
            // The pool is full of sizes that are no longer asked for.
            clear();
        }
        return frame;
    }

    private synchronized boolean keep(Frame frame) {
        if (spareBytes + frame.weight > share.bytes()) {
            return false;
        }
        spareBytes += frame.weight;
        spare.computeIfAbsent(frame.capacity(), unused -> new ArrayDeque<>()).addLast(frame);
        return true;
    }

    @Override
    public void close() {
        clear();
        share.close();
    }

    private synchronized void clear() {
        spare.values().forEach(frames -> frames.forEach(Frame::free));
        spare.clear();
        spareBytes = 0;
    }

    private final class Frame extends UnpooledDirectByteBuf {
        final int weight;
        private @Nullable Outflow borrower;

        Frame(int capacity) {
            super(netty, capacity, capacity);
            weight = Math.max(LEAST_WEIGHT, capacity);
        }

        ByteBuf lendTo(Outflow outflow) {
            borrower = outflow;
            outflow.copied(weight);
            resetRefCnt();
            return clear();
        }

        /** Netty is done with it: it is written, or its call has failed. */
        @Override
        protected void deallocate() {
            Outflow outflow = requireNonNull(borrower);
            borrower = null;
            if (!keep(this)) {
                free();
            }
            outflow.written(weight);
        }

        void free() {
            super.deallocate();
        }
    }
}
