package io.github.flink.gcp.connector.pubsub.source;

import io.github.flink.gcp.connector.base.options.Option;
import org.apache.flink.annotation.PublicEvolving;

/** What the source does with a message for which the deserializer throws. */
@PublicEvolving
public enum DeserializationFailurePolicy {
    /** Fails the job. The message stays in the subscription. */
    FAIL,
    /** Logs the message's id and acknowledges it with the next checkpoint. */
    DROP,
    /** Hands the message back, until the subscription's dead-letter policy takes it. Needs one. */
    NACK;

    @Override
    public String toString() {
        return Option.spell(this);
    }
}
