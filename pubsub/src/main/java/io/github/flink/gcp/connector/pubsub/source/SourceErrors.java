package io.github.flink.gcp.connector.pubsub.source;

import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.grpc.Status;
import java.io.IOException;
import org.apache.flink.annotation.Internal;

/** What to tell the user when a subscription cannot be read. */
@Internal
public final class SourceErrors {
    private SourceErrors() {}

    /** Describes an answer that no retry can change. */
    public static IOException of(SubscriptionDestination subscription, Outcome outcome) {
        if (outcome.code() == Status.Code.NOT_FOUND) {
            return new MissingResourceException(
                    "Subscription "
                            + subscription
                            + " does not exist. Create it, or correct its name.",
                    outcome.asException());
        }
        return outcome.asFailure(
                "read " + subscription, "pubsub.subscriptions.consume (roles/pubsub.subscriber)");
    }

    public static IOException unordered(SubscriptionDestination subscription, Settings settings) {
        return new MissingResourceException(
                String.format(
                        "%s asks for order, but %s was created without message ordering, and that cannot be changed. Read a subscription that has it.",
                        settings.require(PubSubSourceOptions.CHANGELOG)
                                ? "The table's changelog format"
                                : settings.nameOf(PubSubSourceOptions.ORDERING_MODE),
                        subscription));
    }

    public static IOException noDeadLetterPolicy(
            SubscriptionDestination subscription, Settings settings) {
        return new MissingResourceException(
                String.format(
                        "%s is nack, but %s has no dead-letter policy, so a bad message would come"
                                + " back forever. Give it one, or choose fail or drop.",
                        settings.nameOf(PubSubSourceOptions.FAILURE_POLICY), subscription));
    }
}
