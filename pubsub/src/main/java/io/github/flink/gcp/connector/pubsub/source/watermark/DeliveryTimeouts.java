package io.github.flink.gcp.connector.pubsub.source.watermark;

import org.apache.flink.annotation.Internal;

/**
 * The intervals that derive from the longest tolerated pause in delivery. The comments give their
 * values for the default of 60 s.
 */
@Internal
public record DeliveryTimeouts(long maxPauseMillis) {
    /** 10 s. A message is fresh up to this age, and fresh messages are reordered by no more. */
    long getFreshMillis() {
        return maxPauseMillis / 6;
    }

    /** 70 s: the traffic that counts after a start, a pause or a message that was not fresh. */
    long getBacklogLookbackMillis() {
        return maxPauseMillis + getFreshMillis();
    }

    /** 90 s: the time without a message after which a working stream is empty. */
    long getEmptyMillis() {
        return maxPauseMillis * 3 / 2;
    }

    /** 5 s: the time that Pub/Sub gets to act on an acknowledgement or an expired lease. */
    public long getMarginMillis() {
        return getFreshMillis() / 2;
    }

    /** 5 s. */
    public long getPingIntervalMillis() {
        return Math.min(10_000, getFreshMillis() / 2);
    }

    /** 2 s: a reader that has not reported for this long is not being polled. */
    long getStaleReportMillis() {
        return 4 * getReportIntervalMillis();
    }

    /** 0.5 s. */
    public long getReportIntervalMillis() {
        return Math.max(20, Math.min(500, getFreshMillis() / 20));
    }
}
