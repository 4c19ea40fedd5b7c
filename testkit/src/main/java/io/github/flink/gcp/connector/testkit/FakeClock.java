package io.github.flink.gcp.connector.testkit;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.annotation.PublicEvolving;

/** The time of the fakes: real time, plus the steps that a test has taken. Thread-safe. */
@PublicEvolving
public final class FakeClock extends Clock {
    private final AtomicLong offsetNanos = new AtomicLong();
    private volatile InstantSource source = InstantSource.system();

    /** Replaces real time, for example with a clock that runs faster or stands still. */
    public void setSource(InstantSource source) {
        this.source = source;
    }

    /** Moves time forward, so that leases and retention run out without waiting. */
    public void advance(Duration step) {
        offsetNanos.addAndGet(step.toNanos());
    }

    @Override
    public Instant instant() {
        return source.instant().plusNanos(offsetNanos.get());
    }

    @Override
    public ZoneId getZone() {
        return ZoneOffset.UTC;
    }

    @Override
    public Clock withZone(ZoneId zone) {
        throw new UnsupportedOperationException("The fakes keep UTC");
    }
}
