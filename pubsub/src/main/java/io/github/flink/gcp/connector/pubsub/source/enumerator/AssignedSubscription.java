package io.github.flink.gcp.connector.pubsub.source.enumerator;

import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import java.time.Duration;
import org.apache.flink.annotation.Internal;

/**
 * One reader's share in a subscription. It has no position: Pub/Sub keeps that.
 *
 * @param restored whether the job has run before, and may have left messages leased
 * @param maxRedeliverySeconds the longest lease plus the longest backoff of the retry policy
 * @param mayHaveDeadLetterPolicy false only if the subscription is known to have none
 */
@Internal
public record AssignedSubscription(
        SubscriptionDestination subscription,
        boolean restored,
        int maxRedeliverySeconds,
        boolean mayHaveDeadLetterPolicy,
        SettlingSeek seek)
        implements SubscriptionSplit {

    public Duration maxRedeliveryTime() {
        return Duration.ofSeconds(maxRedeliverySeconds);
    }

    AssignedSubscription withSeek(SettlingSeek newSeek) {
        return new AssignedSubscription(
                subscription, restored, maxRedeliverySeconds, mayHaveDeadLetterPolicy, newSeek);
    }

    @Override
    public String splitId() {
        return subscription.toString();
    }

    @Override
    public String toString() {
        return splitId();
    }
}
