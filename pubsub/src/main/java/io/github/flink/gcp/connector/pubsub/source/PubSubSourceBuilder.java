package io.github.flink.gcp.connector.pubsub.source;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.base.failure.DeadLetterQueue;
import io.github.flink.gcp.connector.base.options.ConnectorBuilder;
import io.github.flink.gcp.connector.base.source.SourceOptions;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.annotation.Public;
import org.apache.flink.configuration.MemorySize;
import org.jspecify.annotations.Nullable;

/**
 * Builds a {@link PubSubSource}.
 *
 * @param <T> the record type
 */
@Public
public final class PubSubSourceBuilder<T> extends ConnectorBuilder<PubSubSourceBuilder<T>> {
    private final List<String> subscriptions = new ArrayList<>();
    private final List<Subscription> creatable = new ArrayList<>();
    private @Nullable PubSubDeserializationSchema<T> deserializer;
    private @Nullable DeadLetterQueue deadLetters;
    private PubSubStartPosition start = PubSubStartPosition.continueFromSubscription();

    PubSubSourceBuilder() {}

    /** Adds a subscription that must exist. */
    public PubSubSourceBuilder<T> subscription(SubscriptionDestination subscription) {
        subscriptions.add(subscription.toString());
        return set(PubSubSourceOptions.SUBSCRIPTION, subscriptions);
    }

    /** Adds a subscription that is created if it is missing, unless the job has read it before. */
    public PubSubSourceBuilder<T> subscription(
            SubscriptionDestination subscription, SubscriptionCreateOptions options) {
        creatable.add(options.define(subscription));
        return subscription(subscription);
    }

    /** Adds several subscriptions. */
    public PubSubSourceBuilder<T> subscriptions(SubscriptionDestination... subscriptions) {
        return subscriptions(List.of(subscriptions));
    }

    /** Adds several subscriptions. */
    public PubSubSourceBuilder<T> subscriptions(Collection<SubscriptionDestination> subscriptions) {
        subscriptions.forEach(this::subscription);
        return this;
    }

    /** Sets how messages become records. Required. */
    public PubSubSourceBuilder<T> deserializer(PubSubDeserializationSchema<T> deserializer) {
        this.deserializer = requireNonNull(deserializer, "deserializer");
        return this;
    }

    /** Sets what becomes of a message that does not decode. By default it fails the job. */
    public PubSubSourceBuilder<T> deserializationFailurePolicy(
            DeserializationFailurePolicy policy) {
        return set(PubSubSourceOptions.FAILURE_POLICY, policy);
    }

    /**
     * Fails the job after more consecutive messages than this do not decode: 100 by default if they
     * are dropped, -1 for no limit.
     */
    public PubSubSourceBuilder<T> maxConsecutiveRejections(int messages) {
        return set(SourceOptions.MAX_CONSECUTIVE_REJECTIONS, messages);
    }

    /** Stores messages that do not decode in this queue, instead of applying a policy. */
    public PubSubSourceBuilder<T> deadLetterQueue(DeadLetterQueue queue) {
        this.deadLetters = requireNonNull(queue, "deadLetterQueue");
        return this;
    }

    /** Sets where a job without state starts. By default it takes the subscription as it is. */
    public PubSubSourceBuilder<T> startPosition(PubSubStartPosition position) {
        this.start = requireNonNull(position, "startPosition");
        return this;
    }

    /**
     * Sets whether the messages of an ordering key come in order, which needs an ordered
     * subscription.
     */
    public PubSubSourceBuilder<T> orderingMode(OrderingMode mode) {
        return set(PubSubSourceOptions.ORDERING_MODE, mode);
    }

    /**
     * Takes timestamps from this attribute, in epoch milliseconds or RFC 3339. A message without it
     * has its publish time.
     */
    public PubSubSourceBuilder<T> timestampAttribute(String name) {
        return set(PubSubSourceOptions.TIMESTAMP_ATTRIBUTE, name);
    }

    /**
     * Emits watermarks that allow for a disordered backlog and advance when traffic stops. Use it
     * with {@code WatermarkStrategy.noWatermarks()}.
     */
    public PubSubSourceBuilder<T> withSourceWatermarks() {
        return set(PubSubSourceOptions.OWN_WATERMARKS, true);
    }

    /**
     * As {@link #withSourceWatermarks()}, with this allowance for late events instead of 5 seconds.
     */
    public PubSubSourceBuilder<T> withSourceWatermarks(Duration delay) {
        return withSourceWatermarks().set(PubSubSourceOptions.WATERMARK_DELAY, delay);
    }

    /**
     * Sets the longest pause in Pub/Sub's delivery that makes no message late: 60 seconds by
     * default. Watermarks wait in proportion, so a shorter one closes windows sooner and risks late
     * messages.
     */
    public PubSubSourceBuilder<T> maxDeliveryPause(Duration pause) {
        return set(PubSubSourceOptions.MAX_DELIVERY_PAUSE, pause);
    }

    /**
     * States the maximum backoff of the subscription's retry policy, or zero if it has none, for a
     * job that may not read the policy. Otherwise such a job assumes 600 seconds, for which its
     * watermarks wait after a restart or a broken stream.
     */
    public PubSubSourceBuilder<T> maxRetryBackoff(Duration backoff) {
        return set(PubSubSourceOptions.MAX_RETRY_BACKOFF, backoff);
    }

    /**
     * Sets whether to acknowledge nothing and hand all messages back at the end. Until then, other
     * consumers do not get them.
     */
    public PubSubSourceBuilder<T> preview(boolean enabled) {
        return set(PubSubSourceOptions.PREVIEW, enabled);
    }

    /** Limits the whole source. Each reading subtask gets an equal part. */
    public PubSubSourceBuilder<T> maxMessagesPerSecond(double rate) {
        return set(PubSubSourceOptions.RATE_LIMIT, rate);
    }

    /**
     * Sets how far ahead leases are extended, from 10 to 600 seconds; 20 by default. After a crash,
     * messages and the watermark wait this long.
     */
    public PubSubSourceBuilder<T> ackLease(Duration lease) {
        return set(PubSubSourceOptions.LEASE, lease);
    }

    /**
     * Sets the heap per subtask for the ids of unacknowledged messages, about 190 bytes each. By
     * default the subtasks in a JVM share 45% of the heap.
     */
    public PubSubSourceBuilder<T> maxPendingAckBytes(long bytes) {
        return set(PubSubSourceOptions.ACK_WINDOW, new MemorySize(Math.max(0, bytes)));
    }

    /**
     * Sets how long the source runs without any checkpoint before it fails: 10 minutes by default.
     */
    public PubSubSourceBuilder<T> firstCheckpointTimeout(Duration timeout) {
        return set(PubSubSourceOptions.FIRST_CHECKPOINT_TIMEOUT, timeout);
    }

    /** Sets how long calls are retried before the job fails: 7 minutes by default. */
    public PubSubSourceBuilder<T> stallTimeout(Duration timeout) {
        return set(SourceOptions.STALL_TIMEOUT, timeout);
    }

    /**
     * Returns the source.
     *
     * @throws IllegalArgumentException if a setting is missing or contradicts another
     */
    public PubSubSource<T> build() {
        checkArgument(deserializer != null, "deserializer(...) is required.");
        return new PubSubSource<>(
                new SourceDefinition(settings().with(start.settings), creatable, deadLetters),
                deserializer);
    }
}
