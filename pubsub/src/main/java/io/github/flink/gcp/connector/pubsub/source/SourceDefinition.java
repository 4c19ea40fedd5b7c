package io.github.flink.gcp.connector.pubsub.source;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.base.failure.DeadLetterQueue;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.source.watermark.DeliveryTimeouts;
import io.github.flink.gcp.connector.transport.Connection;
import java.io.IOException;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** All that a source was told, checked, but for its deserializer. */
@Internal
public final class SourceDefinition implements Serializable {
    private static final long serialVersionUID = 1L;

    public final Settings settings;
    public final List<SubscriptionDestination> subscriptions;
    public final @Nullable DeadLetterQueue deadLetters;
    private final Map<String, Subscription> creatable = new HashMap<>();
    private final long builtMillis = System.currentTimeMillis();

    public SourceDefinition(
            Settings settings,
            List<Subscription> creatable,
            @Nullable DeadLetterQueue deadLetters) {
        ConnectionOptions.validate(settings);
        checkArgument(
                deadLetters == null || !settings.has(PubSubSourceOptions.FAILURE_POLICY),
                "A source with a dead-letter queue takes no %s.",
                settings.nameOf(PubSubSourceOptions.FAILURE_POLICY));
        this.settings = settings;
        this.subscriptions = PubSubSourceOptions.subscriptions(settings);
        this.deadLetters = deadLetters;
        checkArgument(
                !isOrdered()
                        || settings.require(PubSubSourceOptions.FAILURE_POLICY)
                                != DeserializationFailurePolicy.NACK,
                "%s cannot be nack with %s: each nack would repeat the key's later messages. Use a dead-letter queue.",
                settings.nameOf(PubSubSourceOptions.FAILURE_POLICY),
                settings.nameOf(PubSubSourceOptions.ORDERING_MODE));
        for (Subscription definition : creatable) {
            this.creatable.put(
                    definition.getName(),
                    isOrdered()
                            ? definition.toBuilder().setEnableMessageOrdering(true).build()
                            : definition);
        }
        var unused = seekOf(subscriptions.get(0));
    }

    public DeliveryTimeouts getDeliveryTimeouts() {
        return new DeliveryTimeouts(
                settings.require(PubSubSourceOptions.MAX_DELIVERY_PAUSE).toMillis());
    }

    public boolean isOrdered() {
        return settings.require(PubSubSourceOptions.ORDERING_MODE) != OrderingMode.NONE;
    }

    /** Returns whether every subtask reads every subscription. */
    public boolean areSubscriptionsShared() {
        return settings.require(PubSubSourceOptions.ORDERING_MODE) != OrderingMode.PER_KEY;
    }

    /** Returns how many of {@code parallelism} subtasks read each subscription. */
    public int getReaderCount(int parallelism) {
        return areSubscriptionsShared() ? parallelism : 1;
    }

    /** Returns null if the subscription must exist. */
    public @Nullable Subscription creationOf(SubscriptionDestination subscription) {
        return creatable.get(subscription.toString());
    }

    /** Returns the seek of a job's first start, if there is one. */
    public @Nullable SeekRequest seekOf(SubscriptionDestination subscription) {
        return StartupOptions.seek(settings, subscription, builtMillis);
    }

    /** See {@link StartupOptions#checkRetained}. */
    public void checkStartIsRetained(
            SubscriptionDestination subscription,
            @Nullable Subscription found,
            boolean created,
            long nowMillis)
            throws IOException {
        StartupOptions.checkRetained(settings, subscription, found, created, nowMillis);
    }

    public Connection connect() throws IOException {
        return PubSubResource.connect(settings);
    }
}
