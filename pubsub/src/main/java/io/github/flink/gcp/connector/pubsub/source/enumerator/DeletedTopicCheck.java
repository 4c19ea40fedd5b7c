package io.github.flink.gcp.connector.pubsub.source.enumerator;

import io.github.flink.gcp.connector.pubsub.source.SourceDefinition;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.transport.Connection;
import io.grpc.Status;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.FlinkRuntimeException;

/**
 * Fails the job when a drained subscription has lost its topic. Such a subscription stays open and
 * never gets another message, even if the topic is created again. Owned by the coordinator's
 * thread.
 */
final class DeletedTopicCheck {
    /** The topic of a subscription whose topic was deleted. */
    static final String DELETED_TOPIC = "_deleted-topic_";

    private static final long INTERVAL_MILLIS = TimeUnit.MINUTES.toMillis(5);

    private final SourceDefinition source;
    private final SplitEnumeratorContext<?> context;
    private final Map<SubscriptionDestination, Long> nextCheckMillis = new HashMap<>();

    DeletedTopicCheck(SourceDefinition source, SplitEnumeratorContext<?> context) {
        this.source = source;
        this.context = context;
    }

    void onDrained(SubscriptionDestination subscription, long nowMillis) {
        if (nowMillis < nextCheckMillis.getOrDefault(subscription, Long.MIN_VALUE)) {
            return;
        }
        nextCheckMillis.put(subscription, nowMillis + INTERVAL_MILLIS);
        context.callAsync(
                () -> check(subscription),
                (status, error) -> {
                    if (error instanceof FlinkRuntimeException deleted) {
                        throw deleted;
                    }
                    // Any other failure is no evidence, and an outage is the readers' to report.
                    if (status == Status.Code.PERMISSION_DENIED) {
                        nextCheckMillis.put(subscription, Long.MAX_VALUE);
                    }
                });
    }

    /** Blocks, and returns the status of the lookup unless the topic was deleted. */
    private Status.Code check(SubscriptionDestination subscription)
            throws IOException, InterruptedException, ExecutionException {
        try (Connection connection = source.connect()) {
            SubscriptionLookup lookup = SubscriptionLookup.start(connection, subscription).get();
            if (lookup.found() != null && lookup.found().getTopic().equals(DELETED_TOPIC)) {
                throw new FlinkRuntimeException(
                        "The topic of "
                                + subscription
                                + " was deleted, and the subscription is drained. It gets no messages from a new topic of that name: create a new subscription.");
            }
            return lookup.outcome().code();
        }
    }
}
