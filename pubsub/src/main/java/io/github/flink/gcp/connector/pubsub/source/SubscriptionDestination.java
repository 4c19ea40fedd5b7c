package io.github.flink.gcp.connector.pubsub.source;

import io.github.flink.gcp.connector.pubsub.PubSubResource;
import org.apache.flink.annotation.Public;
import org.jspecify.annotations.Nullable;

/** A subscription. Its {@link #toString()} is the full resource name. */
@Public
public final class SubscriptionDestination extends PubSubResource {
    private static final long serialVersionUID = 1L;

    private SubscriptionDestination(@Nullable String project, String subscription) {
        super("subscription", project, subscription);
    }

    /**
     * Returns the subscription with this id in a project. A full name in place of the id wins over
     * it.
     *
     * @throws IllegalArgumentException if Pub/Sub allows no such name
     */
    public static SubscriptionDestination of(@Nullable String project, String subscription) {
        return new SubscriptionDestination(project, subscription);
    }

    /** Returns the subscription with a name of the form {@code projects/acme/subscriptions/s}. */
    public static SubscriptionDestination of(String name) {
        return new SubscriptionDestination(null, name);
    }

    /** Returns the subscription's id. */
    public String getSubscription() {
        return id(0);
    }
}
