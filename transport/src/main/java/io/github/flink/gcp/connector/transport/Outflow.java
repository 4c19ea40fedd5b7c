package io.github.flink.gcp.connector.transport;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The requests that gRPC has copied for one {@link Connection} and not yet written to a socket.
 *
 * <p>While the sockets are fast, a sender gains nothing by running ahead of them: its bytes leave
 * the CPU's cache before each copy, and direct memory is mapped and unmapped for the queue. So it
 * waits. Slow sockets hold nobody back, since only more calls make a pool open more of them.
 * Thread-safe.
 */
@Internal
public final class Outflow {
    /** Sockets are fast if they write this much within the time below: 100 MB/s. */
    private static final long STRIDE_BYTES = 1 << 20;

    private static final long STRIDE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private final Scheduler scheduler;
    private final AtomicLong copied = new AtomicLong();
    private final AtomicLong written = new AtomicLong();
    private volatile long lastStride;
    private volatile long fastUntil;
    private volatile @Nullable Runnable waiting;

    public Outflow(Scheduler scheduler) {
        this.scheduler = scheduler;
        this.lastStride = scheduler.nanoTime();
        this.fastUntil = lastStride;
    }

    public void copied(long bytes) {
        copied.addAndGet(bytes);
    }

    public void written(long bytes) {
        long total = written.addAndGet(bytes);
        if (total % STRIDE_BYTES < bytes) {
            long now = scheduler.nanoTime();
            fastUntil = now - lastStride <= STRIDE_NANOS ? now + STRIDE_NANOS : now;
            lastStride = now;
        }
        Runnable sender = waiting;
        if (sender != null && copied.get() - total <= STRIDE_BYTES) {
            waiting = null;
            sender.run();
        }
    }

    /**
     * Returns for how long a sender should wait at most, or 0. The last to ask is woken sooner if
     * the sockets catch up.
     */
    public long nanosToWait(long now, Runnable wake) {
        if (copied.get() - written.get() < 2 * STRIDE_BYTES || now - fastUntil >= 0) {
            return 0;
        }
        waiting = wake;
        return copied.get() - written.get() > STRIDE_BYTES ? Math.max(0, fastUntil - now) : 0;
    }
}
