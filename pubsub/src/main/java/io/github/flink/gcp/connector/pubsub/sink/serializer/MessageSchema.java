package io.github.flink.gcp.connector.pubsub.sink.serializer;

import com.google.pubsub.v1.PubsubMessage;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

/** A schema that can hand over a message's parts without building a {@link PubsubMessage}. */
@Internal
public abstract class MessageSchema<T> implements PubSubSerializationSchema<T> {
    private static final long serialVersionUID = 1L;

    MessageSchema() {}

    public static <T> MessageSchema<T> of(PubSubSerializationSchema<T> schema) {
        return schema instanceof MessageSchema ? (MessageSchema<T>) schema : new Whole<>(schema);
    }

    /** Fills a cleared message, or returns false to skip the record. */
    public abstract boolean fill(T element, OutgoingMessage message) throws IOException;

    @Override
    public final @Nullable PubsubMessage serialize(T element) throws IOException {
        OutgoingMessage message = new OutgoingMessage();
        return fill(element, message) ? message.toProto() : null;
    }

    private static final class Whole<T> extends MessageSchema<T> {
        private static final long serialVersionUID = 1L;

        private final PubSubSerializationSchema<T> schema;

        Whole(PubSubSerializationSchema<T> schema) {
            this.schema = schema;
        }

        @Override
        public void open(SerializationSchema.InitializationContext context) throws Exception {
            schema.open(context);
        }

        @Override
        public boolean fill(T element, OutgoingMessage message) throws IOException {
            PubsubMessage whole = schema.serialize(element);
            if (whole != null) {
                message.set(whole);
            }
            return whole != null;
        }
    }
}
