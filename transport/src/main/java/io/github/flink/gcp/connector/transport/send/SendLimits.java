package io.github.flink.gcp.connector.transport.send;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** How much one engine may hold and how long it may be stuck. */
@Internal
public final class SendLimits {
    /** Outlasts a five-minute outage and ends before Flink's default checkpoint timeout. */
    public static final Duration DEFAULT_STALL_TIMEOUT = Duration.ofMinutes(7);

    @Nullable Long budgetBytes;
    @Nullable Throttle pace;
    int maxCalls = 4096;
    long stallNanos = DEFAULT_STALL_TIMEOUT.toNanos();
    String stallOption = "the stall timeout";

    /** Replaces the default budget, which is a share of the heap. */
    public SendLimits budgetBytes(long bytes) {
        budgetBytes = bytes;
        return this;
    }

    public SendLimits maxCalls(int calls) {
        maxCalls = calls;
        return this;
    }

    /** Limits how often calls start, retries included. Null for no limit. */
    public SendLimits pace(@Nullable Throttle calls) {
        pace = calls;
        return this;
    }

    /** Sets the stall limit, and the name of its option for the error message. */
    public SendLimits stallTimeout(Duration timeout, String option) {
        stallNanos = TimeUnit.NANOSECONDS.convert(timeout);
        stallOption = option;
        return this;
    }
}
