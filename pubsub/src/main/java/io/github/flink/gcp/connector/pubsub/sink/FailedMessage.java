package io.github.flink.gcp.connector.pubsub.sink;

import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.failure.AbstractFailedElement;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import java.io.IOException;
import java.util.Objects;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** A record that cannot be published. Its payload is a serialized {@link PubsubMessage}. */
@PublicEvolving
public final class FailedMessage extends AbstractFailedElement {
    private final @Nullable TopicDestination destination;

    FailedMessage(
            @Nullable TopicDestination destination,
            byte @Nullable [] message,
            @Nullable Object element,
            String error,
            Throwable cause) {
        super(
                PubSubResource.SERVICE,
                Objects.toString(destination, "an invalid topic"),
                message,
                element,
                error,
                cause);
        this.destination = destination;
    }

    /** Returns the topic, or null if the record named none that is valid. */
    public @Nullable TopicDestination getDestination() {
        return destination;
    }

    /** Returns the message, or null if the record could not be serialized. */
    public @Nullable PubsubMessage getMessage() throws IOException {
        byte[] message = getPayloadBytes();
        return message == null ? null : PubsubMessage.parseFrom(message);
    }

    @Override
    public @Nullable PubsubMessage toMessage() throws IOException {
        return getMessage();
    }
}
