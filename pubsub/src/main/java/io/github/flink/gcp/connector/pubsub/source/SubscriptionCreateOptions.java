package io.github.flink.gcp.connector.pubsub.source;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.base.options.OptionsBuilder;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import java.time.Duration;
import org.apache.flink.annotation.PublicEvolving;

/**
 * The settings with which the source creates a missing subscription. An existing one is never
 * changed.
 */
@PublicEvolving
public final class SubscriptionCreateOptions {
    private final Settings settings;

    private SubscriptionCreateOptions(Settings settings) {
        this.settings = settings;
    }

    /** Returns a builder, which needs a topic. What is not set has Pub/Sub's default. */
    public static Builder builder() {
        return new Builder();
    }

    Subscription define(SubscriptionDestination subscription) {
        return CreationOptions.definition(
                settings, subscription, settings.require(CreationOptions.TOPIC));
    }

    /** Builds {@link SubscriptionCreateOptions}. */
    @PublicEvolving
    public static final class Builder extends OptionsBuilder<Builder> {

        private Builder() {}

        /** Sets the topic, which must exist. Required. */
        public Builder topic(TopicDestination topic) {
            return set(CreationOptions.TOPIC, topic.toString());
        }

        /** Sets the deadline that other consumers get. This source sets its own leases. */
        public Builder ackDeadline(Duration deadline) {
            return set(CreationOptions.ACK_DEADLINE, deadline);
        }

        /** Keeps the order of each key. The source's ordering mode switches this on too. */
        public Builder enableMessageOrdering(boolean enabled) {
            return set(CreationOptions.ORDERING, enabled);
        }

        /** Makes it an exactly-once subscription. */
        public Builder enableExactlyOnceDelivery(boolean enabled) {
            return set(CreationOptions.EXACTLY_ONCE, enabled);
        }

        /** Sets how long messages are kept: 10 minutes to 31 days. */
        public Builder messageRetention(Duration retention) {
            return set(CreationOptions.RETENTION, retention);
        }

        /** Keeps acknowledged messages too, for a seek to replay. That is billed. */
        public Builder retainAckedMessages(boolean retain) {
            return set(CreationOptions.RETAIN_ACKED, retain);
        }

        /** Has Pub/Sub delete the subscription after this long without use: a day or more. */
        public Builder expirationTtl(Duration ttl) {
            return set(CreationOptions.EXPIRATION, ttl);
        }

        /** Has Pub/Sub never delete the subscription. */
        public Builder neverExpire() {
            return set(CreationOptions.NEVER_EXPIRE, true);
        }

        /**
         * Has Pub/Sub move a message to this topic after 5 to 100 deliveries. Its own service
         * account needs the roles for that.
         */
        public Builder deadLetterPolicy(TopicDestination topic, int maxDeliveryAttempts) {
            return set(CreationOptions.DEAD_LETTER_TOPIC, topic.toString())
                    .set(CreationOptions.MAX_ATTEMPTS, maxDeliveryAttempts);
        }

        /** Takes only the messages that match this filter, in Pub/Sub's syntax. */
        public Builder filter(String filter) {
            return set(CreationOptions.FILTER, filter);
        }

        /** Returns the options. */
        public SubscriptionCreateOptions build() {
            checkArgument(settings().has(CreationOptions.TOPIC), "topic(...) is required.");
            return new SubscriptionCreateOptions(settings());
        }
    }
}
