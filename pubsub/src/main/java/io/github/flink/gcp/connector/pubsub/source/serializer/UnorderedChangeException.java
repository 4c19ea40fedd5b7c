package io.github.flink.gcp.connector.pubsub.source.serializer;

import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import java.io.IOException;
import org.apache.flink.annotation.Internal;

/** A valid change that Pub/Sub may have reordered. It fails the job under every failure policy. */
@Internal
public final class UnorderedChangeException extends IOException {
    private static final long serialVersionUID = 1L;

    public UnorderedChangeException(String messageId, SubscriptionDestination subscription) {
        super(
                String.format(
                        "Message %s of %s is an update or delete without an ordering key, so Pub/Sub delivers it in any order. Publish each change with a key that is derived from its row's primary key.",
                        messageId, subscription));
    }
}
