package io.github.flink.gcp.connector.transport;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Warns about a lasting outage every few seconds, and keeps quiet about sporadic errors. */
@Internal
public final class OutageLog {
    /** How long something must fail or go unanswered before it counts as an outage. */
    private static final long THRESHOLD_NANOS = TimeUnit.SECONDS.toNanos(10);

    private static final Logger LOG = LoggerFactory.getLogger(OutageLog.class);
    private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(15);

    private final String endpoint;
    private boolean warned;
    private long lastWarning;

    public OutageLog(String endpoint) {
        this.endpoint = endpoint;
    }

    public void report(long now, String activity, long stalledNanos, @Nullable Outcome last) {
        if (stalledNanos >= THRESHOLD_NANOS && (!warned || now - lastWarning >= INTERVAL_NANOS)) {
            warned = true;
            lastWarning = now;
            LOG.warn("{}. Still trying.", describe(activity, stalledNanos, last));
        }
    }

    /** Returns the failure for an outage that has lasted longer than {@code option} allows. */
    public IOException giveUp(
            String activity, long stalledNanos, @Nullable Outcome last, String option) {
        return new IOException(
                describe(activity, stalledNanos, last) + ". To wait longer, raise " + option + ".",
                last == null ? null : last.asException());
    }

    private String describe(String activity, long stalledNanos, @Nullable Outcome last) {
        return String.format(
                "No progress for %d s %s at %s. Last status: %s",
                TimeUnit.NANOSECONDS.toSeconds(stalledNanos),
                activity,
                endpoint,
                last == null ? "no answer yet" : last);
    }
}
