package io.github.flink.gcp.connector.pubsub.sink.serializer;

import static java.util.Objects.requireNonNull;

import com.google.pubsub.v1.PubsubMessage;
import java.io.IOException;
import java.io.Serializable;
import java.util.Map;
import org.apache.flink.annotation.Public;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

/**
 * Turns a record into a message. Start from {@link #payload}, which builds no message objects, or
 * implement {@link #serialize}.
 *
 * @param <T> the record type
 */
@Public
@FunctionalInterface
public interface PubSubSerializationSchema<T> extends Serializable {
    /** Publishes the bytes of any Flink schema as the message's data. Null skips the record. */
    static <T> PubSubSerializationSchema<T> payload(SerializationSchema<T> schema) {
        return new PayloadSchema<>(requireNonNull(schema, "schema"));
    }

    /** Called once in each subtask, before any record. */
    default void open(SerializationSchema.InitializationContext context) throws Exception {}

    /**
     * Returns the message, or null to skip the record. Its id, publish time and {@code googclient_}
     * attributes are left out. If this throws, the record goes to the failure handler.
     */
    @Nullable PubsubMessage serialize(T element) throws IOException;

    /** Returns this schema with more attributes, which replace earlier ones of the same key. */
    default PubSubSerializationSchema<T> withAttributes(AttributesExtractor<? super T> attributes) {
        return new LabelledSchema<>(this, requireNonNull(attributes, "attributes"), null);
    }

    /**
     * Returns this schema with an ordering key. A subtask publishes each key's records in order.
     */
    default PubSubSerializationSchema<T> withOrderingKey(OrderingKeyExtractor<? super T> key) {
        return new LabelledSchema<>(this, null, requireNonNull(key, "key"));
    }

    /** Gives a record's attributes. */
    @Public
    @FunctionalInterface
    interface AttributesExtractor<T> extends Serializable {
        /** Returns the attributes, or null for none. */
        @Nullable Map<String, String> extractAttributes(T element);
    }

    /** Gives a record's ordering key. */
    @Public
    @FunctionalInterface
    interface OrderingKeyExtractor<T> extends Serializable {
        /** Returns the key, or null or "" for none. */
        @Nullable String extractOrderingKey(T element);
    }
}
