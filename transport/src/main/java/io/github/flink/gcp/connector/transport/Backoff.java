package io.github.flink.gcp.connector.transport;

import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;

/** Delays between attempts: doubling from 100 ms to 10 s, spread so that subtasks do not align. */
@Internal
public final class Backoff {
    private static final long FIRST_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long LONGEST_NANOS = TimeUnit.SECONDS.toNanos(10);

    private Backoff() {}

    /**
     * Returns the delay after this many failures in a row, at least one. The spread comes from the
     * clock, so a fake one repeats it.
     */
    public static long nanosAfter(int failures, long now) {
        long ceiling = Math.min(LONGEST_NANOS, FIRST_NANOS << Math.min(failures - 1, 16));
        return new SplittableRandom(now).nextLong(ceiling / 2, ceiling + 1);
    }
}
