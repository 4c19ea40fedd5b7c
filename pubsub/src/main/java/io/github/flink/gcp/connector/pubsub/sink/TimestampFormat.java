package io.github.flink.gcp.connector.pubsub.sink;

import io.github.flink.gcp.connector.base.options.Option;
import java.time.Instant;
import org.apache.flink.annotation.PublicEvolving;

/** How an event time is written into an attribute. The source reads both. */
@PublicEvolving
public enum TimestampFormat {
    /** Milliseconds since 1970. */
    EPOCH_MILLIS,
    /** Such as {@code 2027-01-01T12:00:00.250Z}. */
    RFC_3339;

    /** Returns a time in this form. */
    public String format(long epochMillis) {
        return this == EPOCH_MILLIS
                ? Long.toString(epochMillis)
                : Instant.ofEpochMilli(epochMillis).toString();
    }

    @Override
    public String toString() {
        return Option.spell(this);
    }
}
