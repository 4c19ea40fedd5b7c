package io.github.flink.gcp.connector.pubsub.source;

import com.google.common.collect.ImmutableList;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.source.SourceOptions;
import io.github.flink.gcp.connector.pubsub.AttributeOption;
import io.github.flink.gcp.connector.pubsub.source.deduplication.DeduplicationOptions;
import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.MemorySize;

/** The options of the Pub/Sub source. */
@Internal
public final class PubSubSourceOptions {
    public static final Option<List<String>> SUBSCRIPTION =
            Option.names(
                            "subscription",
                            "The ids or full names of the subscriptions, separated by ';'.")
                    .setBy("subscription");

    public static final Option<DeserializationFailurePolicy> FAILURE_POLICY =
            Option.choice(
                            "scan.deserialization-failure-policy",
                            DeserializationFailurePolicy.FAIL,
                            "What to do with a message that does not decode: fail, drop, or nack it towards the subscription's dead-letter topic.")
                    .setBy("deserializationFailurePolicy");

    public static final Option<Duration> LEASE =
            Option.duration(
                            "scan.ack.lease",
                            Duration.ofSeconds(20),
                            "How far ahead leases are extended. Longer means fewer calls, and a longer wait for messages after a crash.")
                    .setBy("ackLease")
                    .mustBe(
                            "from 10 to 600 seconds",
                            lease -> lease.toSeconds() >= 10 && lease.toSeconds() <= 600);

    /**
     * A lapsed lease makes an exactly-once subscription reject the ack, so its leases are longer.
     */
    public static final Duration MIN_EXACTLY_ONCE_LEASE = Duration.ofSeconds(60);

    public static final Option<MemorySize> ACK_WINDOW =
            Option.size(
                            "scan.ack.max-pending-bytes",
                            "Heap per subtask for the ids of unacknowledged messages, about 190 bytes each. By default the subtasks in a JVM share 45% of the heap.")
                    .setBy("maxPendingAckBytes")
                    .positive();

    public static final Option<Duration> FIRST_CHECKPOINT_TIMEOUT =
            Option.duration(
                            "scan.first-checkpoint-timeout",
                            Duration.ofMinutes(10),
                            "How long the source runs without any checkpoint before it fails. It warns after a tenth of this.")
                    .setBy("firstCheckpointTimeout")
                    .positive();

    public static final Option<OrderingMode> ORDERING_MODE =
            Option.choice(
                            "scan.ordering-mode",
                            OrderingMode.NONE,
                            "none; per-key, with one subtask for each ordered subscription; or per-key-parallel, with all. With a changelog format the default is per-key.")
                    .setBy("orderingMode");

    public static final Option<String> TIMESTAMP_ATTRIBUTE =
            AttributeOption.of(
                    "timestampAttribute",
                    "scan.timestamp-attribute",
                    "The attribute with the event time, in epoch milliseconds or RFC 3339. A message without it has its publish time.");

    public static final Option<Duration> WATERMARK_DELAY =
            Option.duration(
                            "scan.source-watermark.delay",
                            Duration.ofSeconds(5),
                            "How much SOURCE_WATERMARK() allows for late events and clock skew, beyond Pub/Sub's own disorder.")
                    .setBy("withSourceWatermarks")
                    .mustBe(
                            "from 0 to a year",
                            delay -> !delay.isNegative() && delay.toDays() <= 366);

    public static final Option<Duration> MAX_DELIVERY_PAUSE =
            Option.duration(
                            "scan.max-delivery-pause",
                            Duration.ofSeconds(60),
                            "The longest pause in Pub/Sub's delivery that makes no message late. Shorter closes windows sooner, and risks late messages.")
                    .setBy("maxDeliveryPause")
                    .mustBe(
                            "from a second to an hour (a number without a unit is in milliseconds)",
                            pause ->
                                    pause.toSeconds() >= 1
                                            && pause.compareTo(Duration.ofHours(1)) <= 0);

    public static final Option<Duration> MAX_RETRY_BACKOFF =
            Option.duration(
                            "scan.max-retry-backoff",
                            "The maximum backoff of the subscription's retry policy, or 0 if it has none. Only for a job that may not read the policy, which otherwise assumes 600 s.")
                    .setBy("maxRetryBackoff")
                    .mustBe(
                            "0, or from 1 to 600 seconds (a number without a unit is in milliseconds)",
                            backoff ->
                                    backoff.isZero()
                                            || (backoff.toSeconds() >= 1
                                                    && backoff.compareTo(Duration.ofMinutes(10))
                                                            <= 0));

    /** No table option: the planner decides it. */
    public static final Option<Boolean> OWN_WATERMARKS =
            Option.flag("scan.source-watermark", false, "").setBy("withSourceWatermarks");

    /** No table option: the format decides it. */
    public static final Option<Boolean> CHANGELOG = Option.flag("scan.changelog", false, "");

    public static final Option<Boolean> PREVIEW =
            Option.flag(
                            "scan.preview",
                            false,
                            "Whether to acknowledge nothing, and hand all messages back at the end.")
                    .setBy("preview");

    public static final Option<Double> RATE_LIMIT =
            Option.rate(
                            "scan.max-messages-per-second",
                            "A limit for the whole source, of which each reading subtask gets an equal part.")
                    .setBy("maxMessagesPerSecond")
                    .positive();

    public static final List<Option<?>> ALL =
            ImmutableList.<Option<?>>builder()
                    .add(
                            SUBSCRIPTION,
                            FAILURE_POLICY,
                            SourceOptions.MAX_CONSECUTIVE_REJECTIONS,
                            ORDERING_MODE,
                            PREVIEW,
                            TIMESTAMP_ATTRIBUTE,
                            WATERMARK_DELAY,
                            MAX_DELIVERY_PAUSE,
                            MAX_RETRY_BACKOFF)
                    .addAll(StartupOptions.ALL)
                    .addAll(DeduplicationOptions.ALL)
                    .add(
                            LEASE,
                            ACK_WINDOW,
                            RATE_LIMIT,
                            FIRST_CHECKPOINT_TIMEOUT,
                            SourceOptions.STALL_TIMEOUT,
                            SourceOptions.PARALLELISM)
                    .addAll(CreationOptions.ALL)
                    .build();

    private PubSubSourceOptions() {}

    /** Returns whether {@code millis} is in early 1970, and as seconds is from 2001 to 2286. */
    public static boolean isLikelyEpochSeconds(long millis) {
        return millis >= 1_000_000_000L && millis < 10_000_000_000L;
    }

    /** Returns the subscriptions, each once. */
    public static List<SubscriptionDestination> subscriptions(Settings settings) {
        return settings.require(SUBSCRIPTION).stream()
                .map(name ->
                        ConnectionOptions.resource(
                                settings, SUBSCRIPTION, name, SubscriptionDestination::of))
                .distinct()
                .toList();
    }
}
