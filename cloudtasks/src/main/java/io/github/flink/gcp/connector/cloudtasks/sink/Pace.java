package io.github.flink.gcp.connector.cloudtasks.sink;

import io.github.flink.gcp.connector.transport.send.Throttle;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * One subtask's part of a cap on calls per second, under Google's ramp rule: beyond 500 a second,
 * traffic grows by at most 50% every 5 minutes. It ramps from the traffic that there really was, so
 * it starts low again after a quiet spell. Not thread-safe.
 */
final class Pace implements Throttle {

    private static final double FREE_RATE = 500;
    private static final double GROWTH = 1.5;
    private static final long MINUTE_NANOS = TimeUnit.MINUTES.toNanos(1);
    private static final long STEP_NANOS = 5 * MINUTE_NANOS;

    private final double lowest;
    private final double highest;
    private final long burstNanos;
    private double perSecond;
    private boolean started;
    private long next;
    private long stepStart;
    private long last;
    private long minuteStart;
    private long minuteCalls;

    /** The calls per second of the busiest minute in this step. */
    private double reached;

    /** Calls that were not made within {@code burst} can be made up for at once. */
    Pace(int callsPerSecond, int subtasks, Duration burst) {
        this.highest = (double) callsPerSecond / subtasks;
        this.lowest = Math.min(highest, FREE_RATE / subtasks);
        this.burstNanos = burst.toNanos();
        this.perSecond = lowest;
    }

    @Override
    public double callsPerSecond() {
        return perSecond;
    }

    @Override
    public long nanosUntilNext(long now) {
        return started ? Math.max(0, next - now) : 0;
    }

    @Override
    public void take(long now, int records) {
        if (!started || now - last >= STEP_NANOS) {
            next = started ? next : now;
            started = true;
            perSecond = lowest;
            stepStart = now;
            minuteStart = now;
            minuteCalls = 0;
            reached = 0;
        }
        if (now - minuteStart >= MINUTE_NANOS) {
            reached = Math.max(reached, minuteCalls * 1e9 / (now - minuteStart));
            minuteStart = now;
            minuteCalls = 0;
        }
        if (now - stepStart >= STEP_NANOS) {
            perSecond = Math.max(lowest, Math.min(highest, GROWTH * Math.min(perSecond, reached)));
            stepStart = now;
            reached = 0;
        }
        minuteCalls++;
        last = now;
        next = now + Math.max(next - now, -burstNanos) + (long) Math.ceil(1e9 / perSecond);
    }
}
