package io.github.flink.gcp.connector.pubsub.source.watermark;

import org.apache.flink.annotation.Internal;

/** What limits the watermark. The ordinals are the values of the gauge watermarkHoldReason. */
@Internal
public enum HoldReason {
    /** Every stream delivers fresh messages. */
    NONE,
    /** A subtask has not reported, or its streams have not run for long enough. */
    STARTUP,
    /** A stream delivers messages that are not fresh. */
    BACKLOG,
    /** A stream delivers nothing, or has recently paused. */
    SILENT_STREAM,
    /** Messages that were leased and lost have yet to be redelivered. */
    REDELIVERY;

    @SuppressWarnings("EnumOrdinal") // Documented above.
    public int getGaugeValue() {
        return ordinal();
    }
}
