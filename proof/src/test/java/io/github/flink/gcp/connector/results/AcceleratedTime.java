package io.github.flink.gcp.connector.results;

import io.github.flink.gcp.connector.transport.ClockOverride;
import io.github.flink.gcp.connector.transport.Scheduler;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.Semaphore;

/**
 * Makes time pass faster for all connectors in this JVM, so that they run on their default
 * timeouts. Flink itself and the deadlines of calls keep real time.
 */
final class AcceleratedTime implements InstantSource, AutoCloseable {
    static final int SPEED = 25;

    private final Instant start = Instant.now();
    private final long startNanos = System.nanoTime();

    AcceleratedTime() {
        ClockOverride.setCurrent(new ClockOverride(this, AcceleratedScheduler::new));
    }

    @Override
    public Instant instant() {
        return start.plusNanos((System.nanoTime() - startNanos) * SPEED);
    }

    @Override
    public void close() {
        ClockOverride.setCurrent(ClockOverride.NONE);
    }

    private record AcceleratedScheduler(Scheduler real) implements Scheduler {
        @Override
        public long nanoTime() {
            return real.nanoTime() * SPEED;
        }

        @Override
        public Scheduler.Timer schedule(long delayNanos, Runnable task) {
            return real.schedule(Math.ceilDiv(delayNanos, SPEED), task);
        }

        @Override
        public void await(Semaphore signal, long timeoutNanos) throws InterruptedException {
            real.await(signal, Math.ceilDiv(timeoutNanos, SPEED));
        }
    }
}
