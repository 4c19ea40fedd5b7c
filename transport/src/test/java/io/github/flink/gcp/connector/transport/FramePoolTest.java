package io.github.flink.gcp.connector.transport;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import io.github.flink.gcp.connector.transport.send.FakeScheduler;
import io.grpc.netty.shaded.io.netty.buffer.ByteBuf;
import io.grpc.netty.shaded.io.netty.buffer.ByteBufAllocator;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FramePoolTest {
    private static final int MIB = 1 << 20;

    private final FakeScheduler clock = new FakeScheduler();
    private final Outflow outflow = new Outflow(clock);

    @Test
    void aFrameIsReusedOnlyOnceItsLastSliceIsReleased() {
        try (FramePool pool = new FramePool()) {
            ByteBufAllocator frames = pool.reportingTo(outflow);
            ByteBuf first = frames.buffer(10_000, 10_000).writeLong(7);
            ByteBuf slice = first.readRetainedSlice(Long.BYTES);
            first.release();

            assertThat(frames.buffer(10_000, 10_000)).isNotSameAs(first);
            assertThat(slice.getLong(0)).isEqualTo(7);
            slice.release();
            ByteBuf again = frames.buffer(10_001, 10_001);
            assertThat(again).isSameAs(first);
            assertThat(again.writerIndex()).isZero();
            assertThat(again.writableBytes()).isGreaterThanOrEqualTo(10_001);
        }
    }

    @Test
    void aBurstLeavesAtMostEightMebibytesBehind() {
        try (FramePool pool = new FramePool()) {
            ByteBufAllocator frames = pool.reportingTo(outflow);
            Set<ByteBuf> burst = Sets.newIdentityHashSet();
            Stream.generate(() -> frames.buffer(MIB, MIB)).limit(20).forEach(burst::add);
            burst.forEach(ByteBuf::release);

            assertThat(
                            Stream.generate(() -> frames.buffer(MIB, MIB))
                                    .limit(20)
                                    .filter(burst::contains)
                                    .count())
                    .isBetween(1L, 8L);
        }
    }

    @Test
    void aQueueThatIsWrittenSlowlyHoldsNobodyBack() {
        outflow.copied(10L * MIB);
        clock.runUntil(Duration.ofMillis(20).toNanos(), () -> false);
        outflow.written(MIB);

        assertThat(outflow.nanosToWait(clock.nanoTime(), () -> {})).isZero();
    }

    @Test
    void releasedFramesWakeTheSenderThatWaitsForThem() {
        try (FramePool pool = new FramePool()) {
            ByteBufAllocator frames = pool.reportingTo(outflow);
            List<ByteBuf> queue = Stream.generate(() -> frames.buffer(MIB, MIB)).limit(3).toList();
            AtomicBoolean woken = new AtomicBoolean();
            queue.get(0).release();

            assertThat(outflow.nanosToWait(clock.nanoTime(), () -> woken.set(true))).isPositive();
            queue.get(1).release();
            assertThat(woken).isTrue();
            assertThat(outflow.nanosToWait(clock.nanoTime(), () -> {})).isZero();
        }
    }
}
