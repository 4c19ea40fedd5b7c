package io.github.flink.gcp.connector.pubsub.source.enumerator;

import com.google.pubsub.v1.GetSubscriptionRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The result of one GetSubscription call, which the least role may not make.
 *
 * @param found null unless {@code outcome} is OK
 */
record SubscriptionLookup(Outcome outcome, @Nullable Subscription found) {
    private static final Duration DEADLINE = Duration.ofSeconds(10);

    static CompletableFuture<SubscriptionLookup> start(
            Connection connection, SubscriptionDestination subscription) {
        CompletableFuture<SubscriptionLookup> lookup = new CompletableFuture<>();
        connection.call(
                SubscriberGrpc.getGetSubscriptionMethod(),
                new Routing("subscription", subscription.toString()),
                connection.within(DEADLINE),
                GetSubscriptionRequest.newBuilder()
                        .setSubscription(subscription.toString())
                        .build(),
                (outcome, found) -> lookup.complete(new SubscriptionLookup(outcome, found)));
        return lookup;
    }
}
