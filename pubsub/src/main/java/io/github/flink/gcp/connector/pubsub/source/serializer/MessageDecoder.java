package io.github.flink.gcp.connector.pubsub.source.serializer;

import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.Collector;

/** A schema that reads a message where it lies in the response, building no message object. */
@Internal
public interface MessageDecoder<T> extends PubSubDeserializationSchema<T> {
    /** Returns any schema as a decoder. */
    static <T> MessageDecoder<T> of(PubSubDeserializationSchema<T> schema) {
        return schema instanceof MessageDecoder
                ? (MessageDecoder<T>) schema
                : new ProtoDecoder<>(schema);
    }

    /**
     * The view is valid only during this call. A decoder that wraps another emits an object again
     * when that one does, so that the reader can tell that records are reused.
     */
    void decode(IncomingMessage message, SubscriptionDestination subscription, Collector<T> out)
            throws IOException;

    @Override
    default void deserialize(
            PubsubMessage message, SubscriptionDestination subscription, Collector<T> out)
            throws IOException {
        byte[] bytes = ReceivedMessage.newBuilder().setMessage(message).build().toByteArray();
        IncomingMessage view = new IncomingMessage();
        view.wrap(bytes, 0, bytes.length);
        decode(view, subscription, out);
    }
}
