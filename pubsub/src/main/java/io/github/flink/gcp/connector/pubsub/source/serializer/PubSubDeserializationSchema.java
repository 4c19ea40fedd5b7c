package io.github.flink.gcp.connector.pubsub.source.serializer;

import static java.util.Objects.requireNonNull;

import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.annotation.Public;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.util.Collector;

/**
 * Turns a message into any number of records. Use {@link #payload}, which builds no message
 * objects, or implement {@link #deserialize}.
 *
 * @param <T> the record type
 */
@Public
public interface PubSubDeserializationSchema<T> extends Serializable, ResultTypeQueryable<T> {
    /** Decodes the message's data with any Flink schema. */
    static <T> PubSubDeserializationSchema<T> payload(DeserializationSchema<T> schema) {
        return new PayloadDecoder<>(requireNonNull(schema, "schema"));
    }

    /** Emits whole messages, with type information that avoids Kryo. */
    static PubSubDeserializationSchema<PubsubMessage> messages() {
        return new WholeMessages();
    }

    /** Called once in each subtask, before any message. */
    default void open(DeserializationSchema.InitializationContext context) throws Exception {}

    /**
     * Emits the message's records, which go downstream when this returns. If it throws, none does
     * and the source's failure policy applies, except to an {@link Error} or a network failure,
     * which fails the job.
     *
     * <p>Records of one message must share no mutable part. A schema may instead emit one object
     * repeatedly, and is then called twice for that message.
     */
    void deserialize(PubsubMessage message, SubscriptionDestination subscription, Collector<T> out)
            throws IOException;
}
