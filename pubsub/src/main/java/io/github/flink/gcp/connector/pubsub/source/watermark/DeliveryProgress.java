package io.github.flink.gcp.connector.pubsub.source.watermark;

import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/**
 * Lower bounds on the messages that have yet to be emitted, in epoch milliseconds. {@link
 * Long#MIN_VALUE} means that no bound is known.
 *
 * @param publishMillis the bound on their publish times
 * @param eventMillis the bound on their event times, at most {@code publishMillis}
 * @param availableMillis the bound on the time at which Pub/Sub had them ready for delivery, which
 *     for a redelivery is later than the publish time
 * @param reason what limits {@code publishMillis}
 */
@Internal
public record DeliveryProgress(
        long publishMillis, long eventMillis, long availableMillis, HoldReason reason)
        implements Serializable {
    public static final DeliveryProgress UNKNOWN =
            new DeliveryProgress(
                    Long.MIN_VALUE, Long.MIN_VALUE, Long.MIN_VALUE, HoldReason.STARTUP);

    /** That of a subscription whose only reader is left out. */
    static final DeliveryProgress UNLIMITED =
            new DeliveryProgress(Long.MAX_VALUE, Long.MAX_VALUE, Long.MAX_VALUE, HoldReason.NONE);

    /** Returns the lower of each bound. On a tie the reason is that of this instance. */
    public DeliveryProgress min(DeliveryProgress other) {
        return new DeliveryProgress(
                Math.min(publishMillis, other.publishMillis),
                Math.min(eventMillis, other.eventMillis),
                Math.min(availableMillis, other.availableMillis),
                publishMillis <= other.publishMillis ? reason : other.reason);
    }

    boolean isKnown() {
        return publishMillis != Long.MIN_VALUE;
    }
}
