package io.github.flink.gcp.connector.transport.send;

import java.util.concurrent.TimeUnit;

/**
 * Decides when batches that are not full go out. They go at once while that takes few calls. Beyond
 * about 250 such calls a second each one delays the next round, which lets the batches fill.
 */
final class Linger {
    private static final long COST_NANOS = TimeUnit.MILLISECONDS.toNanos(4);
    private static final long BURST_NANOS = 16 * COST_NANOS;
    private static final long LONGEST_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private long lastRound;
    private long nextRound;

    /** Batches of the current round that the window has not yet let out. */
    private int due;

    Linger(long now) {
        lastRound = now;
        nextRound = now - BURST_NANOS;
    }

    /** Notes that a batch has filled up. The next will too, so it is given a moment. */
    void busy(long now) {
        long delay = Math.min(COST_NANOS, lastRound + LONGEST_NANOS - now);
        if (now + delay - nextRound > 0) {
            nextRound = now + delay;
        }
    }

    long nextRound() {
        return nextRound;
    }

    /** Returns whether the oldest of the {@code open} batches should go now. */
    boolean release(long now, int open) {
        if (due == 0 && now - nextRound >= 0) {
            due = open;
            lastRound = now;
            long debt = Math.max(nextRound - now, -BURST_NANOS) + open * COST_NANOS;
            nextRound = now + Math.min(debt, LONGEST_NANOS);
        }
        due = Math.min(due, open);
        if (due == 0) {
            return false;
        }
        due--;
        return true;
    }
}
