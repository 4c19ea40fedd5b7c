package io.github.flink.gcp.connector.pubsub.source.enumerator;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import com.google.common.collect.Maps;
import com.google.pubsub.v1.RetryPolicy;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.base.source.SourceOptions;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.deadletter.PubSubDeadLetterQueue;
import io.github.flink.gcp.connector.pubsub.source.DeserializationFailurePolicy;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.SourceDefinition;
import io.github.flink.gcp.connector.pubsub.source.SourceErrors;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.send.BlockingCalls;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Looks at the subscriptions, creates the missing ones and seeks them, before they are read. Of the
 * look, only a definite answer fails the job: a subscriber need not be allowed to look, and an
 * outage is the readers' to wait out.
 */
final class SubscriptionSetup {
    private static final Logger LOG = LoggerFactory.getLogger(SubscriptionSetup.class);

    /** The longest backoff that a retry policy can have, and its default. */
    private static final Duration MAX_BACKOFF = Duration.ofMinutes(10);

    private final SourceDefinition source;
    private final Connection connection;
    private final BlockingCalls calls;

    private SubscriptionSetup(SourceDefinition source, Connection connection) {
        this.source = source;
        this.connection = connection;
        this.calls = new BlockingCalls(connection, SourceOptions.limits(source.settings));
    }

    /** Holds a connection only while it runs, since Flink may close an enumerator too late. */
    static List<AssignedSubscription> run(SourceDefinition source, EnumeratorState state)
            throws IOException, InterruptedException, ExecutionException {
        try (Connection connection = source.connect()) {
            return new SubscriptionSetup(source, connection).prepareAll(state);
        }
    }

    private List<AssignedSubscription> prepareAll(EnumeratorState state)
            throws IOException, InterruptedException, ExecutionException {
        Map<SubscriptionDestination, CompletableFuture<SubscriptionLookup>> lookups =
                Maps.toMap(
                        source.subscriptions,
                        subscription -> SubscriptionLookup.start(connection, subscription));
        boolean seeks = state.seekBySubscription().isEmpty();
        List<AssignedSubscription> splits = new ArrayList<>();
        for (SubscriptionDestination subscription : source.subscriptions) {
            boolean restored = state.seekBySubscription().containsKey(subscription);
            SubscriptionLookup lookup = requireNonNull(lookups.get(subscription)).get();
            Subscription found = provide(subscription, lookup, restored);
            if (found != null) {
                check(subscription, found);
            }
            if (seeks) {
                source.checkStartIsRetained(
                        subscription,
                        found,
                        lookup.found() == null,
                        connection.scheduler().currentTimeMillis());
            }
            splits.add(
                    new AssignedSubscription(
                            subscription,
                            restored,
                            getMaxRedeliverySeconds(subscription, found),
                            found == null || found.hasDeadLetterPolicy(),
                            state.seekBySubscription()
                                    .getOrDefault(subscription, SettlingSeek.NONE)));
        }
        // Last, so that a job that cannot start moves no subscription.
        if (seeks) {
            source.subscriptions.forEach(this::addSeek);
            calls.await();
            splits.replaceAll(this::addSettlingSeek);
        }
        return splits;
    }

    private AssignedSubscription addSettlingSeek(AssignedSubscription split) {
        SeekRequest seek = source.seekOf(split.subscription());
        return seek == null || !seek.hasTime()
                ? split
                : split.withSeek(
                        SettlingSeek.start(
                                ProtoTimes.of(seek.getTime()).toEpochMilli(),
                                connection.scheduler().currentTimeMillis()));
    }

    /** Returns the subscription's settings, or null if they are not known. */
    private @Nullable Subscription provide(
            SubscriptionDestination subscription, SubscriptionLookup lookup, boolean restored)
            throws IOException {
        Subscription requested = source.creationOf(subscription);
        boolean missing = lookup.outcome().code() == Status.Code.NOT_FOUND;
        if (lookup.found() != null) {
            // The backlog of a subscription whose topic was deleted is still to be read.
            if (requested != null
                    && !requested.getTopic().equals(lookup.found().getTopic())
                    && !lookup.found().getTopic().equals(DeletedTopicCheck.DELETED_TOPIC)) {
                throw new MissingResourceException(
                        subscription
                                + " exists, but for the topic "
                                + lookup.found().getTopic()
                                + " instead of "
                                + requested.getTopic()
                                + ".");
            }
            return lookup.found();
        }
        if (requested != null && !restored) {
            return create(requested, missing);
        }
        if (missing && requested != null) {
            throw new IOException(
                    subscription
                            + " was deleted, and its unread messages with it. To go on without them, create it yourself.");
        }
        if (missing) {
            throw SourceErrors.of(subscription, lookup.outcome());
        }
        LOG.info("Reading {} unchecked. Its lookup gave {}", subscription, lookup.outcome());
        return null;
    }

    private @Nullable Subscription create(Subscription requested, boolean knownMissing)
            throws IOException {
        Subscription created =
                calls.call(
                        "creating " + requested.getName(),
                        SubscriberGrpc.getCreateSubscriptionMethod(),
                        new Routing("name", requested.getName()),
                        requested,
                        outcome ->
                                outcome.code() == Status.Code.ALREADY_EXISTS
                                                || (outcome.code() == Status.Code.PERMISSION_DENIED
                                                        && !knownMissing)
                                        ? Verdict.ACCEPTED
                                        : judge(
                                                outcome,
                                                "create "
                                                        + requested.getName()
                                                        + " for "
                                                        + requested.getTopic(),
                                                "pubsub.subscriptions.create and pubsub.topics.attachSubscription"));
        if (created != null) {
            LOG.info("Created {} for {}.", requested.getName(), requested.getTopic());
        }
        return created;
    }

    private void addSeek(SubscriptionDestination subscription) {
        SeekRequest seek = source.seekOf(subscription);
        if (seek == null) {
            return;
        }
        String action =
                "seek " + subscription + (seek.hasSnapshot() ? " to " + seek.getSnapshot() : "");
        String permission =
                "pubsub.subscriptions.consume"
                        + (seek.hasSnapshot() ? " and pubsub.snapshots.seek" : "");
        boolean mayBeNew = source.creationOf(subscription) != null;
        calls.add(
                "seeking " + subscription,
                SubscriberGrpc.getSeekMethod(),
                new Routing("subscription", subscription.toString()),
                seek,
                outcome ->
                        mayBeNew && outcome.code() == Status.Code.NOT_FOUND
                                ? Verdict.retryFor(
                                        PubSubResource.PROPAGATION,
                                        outcome,
                                        refusal(outcome, action, ""))
                                : judge(outcome, action, permission));
    }

    private static Verdict judge(Outcome outcome, String action, String permission) {
        return Verdict.retryOr(outcome, refusal(outcome, action, permission));
    }

    private static IOException refusal(Outcome outcome, String action, String permission) {
        return new MissingResourceException(
                String.valueOf(outcome.asFailure(action, permission).getMessage()),
                outcome.asException());
    }

    private void check(SubscriptionDestination subscription, Subscription found)
            throws IOException {
        if (source.settings.require(PubSubSourceOptions.FAILURE_POLICY)
                        == DeserializationFailurePolicy.NACK
                && !found.hasDeadLetterPolicy()) {
            throw SourceErrors.noDeadLetterPolicy(subscription, source.settings);
        }
        if (source.isOrdered() && !found.getEnableMessageOrdering()) {
            throw SourceErrors.unordered(subscription, source.settings);
        }
        if (source.deadLetters instanceof PubSubDeadLetterQueue deadLetterQueue
                && deadLetterQueue.getTopic().toString().equals(found.getTopic())) {
            throw new MissingResourceException(
                    subscription
                            + " reads "
                            + found.getTopic()
                            + ", so it would read its own dead letters. Give them another topic.");
        }
    }

    /** Assumes the worst for a subscription whose settings are unknown ({@code found} is null). */
    private int getMaxRedeliverySeconds(
            SubscriptionDestination subscription, @Nullable Subscription found) {
        Duration lease = source.settings.require(PubSubSourceOptions.LEASE);
        if (found == null || found.getEnableExactlyOnceDelivery()) {
            lease = Comparators.max(lease, PubSubSourceOptions.MIN_EXACTLY_ONCE_LEASE);
        }
        Duration backoff =
                found == null ? getAssumedMaxBackoff(subscription) : getMaxBackoff(found);
        return (int) lease.plus(backoff).plusMillis(999).toSeconds();
    }

    private Duration getAssumedMaxBackoff(SubscriptionDestination subscription) {
        Duration configured = source.settings.get(PubSubSourceOptions.MAX_RETRY_BACKOFF);
        if (configured != null) {
            return configured;
        }
        LOG.info(
                "Cannot read the retry policy of {}, so after a restart or a broken stream the watermark waits {} s for redeliveries. To shorten that, grant pubsub.subscriptions.get or set {}.",
                subscription,
                MAX_BACKOFF.toSeconds(),
                source.settings.nameOf(PubSubSourceOptions.MAX_RETRY_BACKOFF));
        return MAX_BACKOFF;
    }

    private static Duration getMaxBackoff(Subscription subscription) {
        if (!subscription.hasRetryPolicy()) {
            return Duration.ZERO;
        }
        RetryPolicy policy = subscription.getRetryPolicy();
        return policy.hasMaximumBackoff()
                ? Duration.ofSeconds(
                        policy.getMaximumBackoff().getSeconds(),
                        policy.getMaximumBackoff().getNanos())
                : MAX_BACKOFF;
    }
}
