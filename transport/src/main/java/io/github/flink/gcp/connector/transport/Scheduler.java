package io.github.flink.gcp.connector.transport;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;

/** The clock and timers of the transport. Tests replace it with one that they step. */
@Internal
public interface Scheduler {
    /** Returns monotonic time. Only differences between two values have a meaning. */
    long nanoTime();

    /** Returns the wall clock, in epoch milliseconds. */
    default long currentTimeMillis() {
        return ClockOverride.getCurrent().wallClock().millis();
    }

    /** Runs a short task that never blocks on some other thread, never inline. */
    Timer schedule(long delayNanos, Runnable task);

    /** Blocks until a permit is taken or the time has passed. */
    default void await(Semaphore signal, long timeoutNanos) throws InterruptedException {
        var unused = signal.tryAcquire(timeoutNanos, TimeUnit.NANOSECONDS);
    }

    /** A scheduled task. */
    interface Timer {
        void cancel();
    }
}
