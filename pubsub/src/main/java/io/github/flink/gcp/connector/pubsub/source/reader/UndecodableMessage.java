package io.github.flink.gcp.connector.pubsub.source.reader;

import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.failure.AbstractFailedElement;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;

/** A message that did not decode, for a dead-letter queue. Its destination is its subscription. */
final class UndecodableMessage extends AbstractFailedElement {
    private final PubsubMessage message;

    UndecodableMessage(
            PubsubMessage message,
            SubscriptionDestination subscription,
            String error,
            Exception cause) {
        super(
                PubSubResource.SERVICE,
                subscription.toString(),
                message.toByteArray(),
                null,
                error,
                cause);
        this.message = message;
    }

    @Override
    public PubsubMessage toMessage() {
        return message;
    }
}
