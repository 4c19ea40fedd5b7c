package io.github.flink.gcp.connector.pubsub.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;

/** The options of created subscriptions, and the subscription that they describe. */
@Internal
public final class CreationOptions {
    static final Option<String> TOPIC =
            Option.text(
                            "scan.auto-create.topic",
                            "The topic of subscriptions that are created if they are missing. Without one, they must exist.")
                    .setBy("topic");
    private static final Option<Map<String, String>> TOPICS =
            Option.map(
                    "scan.auto-create.topics",
                    "The topic of each subscription, as 'scan.auto-create.topics.ID'.");
    static final Option<Duration> ACK_DEADLINE =
            Option.duration(
                            "scan.auto-create.ack-deadline",
                            "The deadline that other consumers get.")
                    .setBy("ackDeadline")
                    .mustBe(
                            "from 10 to 600 seconds",
                            within(Duration.ofSeconds(10), Duration.ofSeconds(600)));
    static final Option<Boolean> ORDERING =
            Option.flag(
                            "scan.auto-create.message-ordering.enabled",
                            false,
                            "Whether it keeps the order of each key. An ordering mode switches this on.")
                    .setBy("enableMessageOrdering");
    static final Option<Boolean> EXACTLY_ONCE =
            Option.flag(
                            "scan.auto-create.exactly-once-delivery.enabled",
                            false,
                            "Whether it is an exactly-once subscription.")
                    .setBy("enableExactlyOnceDelivery");
    static final Option<Duration> RETENTION =
            Option.duration("scan.auto-create.message-retention", "How long it keeps messages.")
                    .setBy("messageRetention")
                    .mustBe(
                            "from 10 minutes to 31 days",
                            within(Duration.ofMinutes(10), Duration.ofDays(31)));
    static final Option<Boolean> RETAIN_ACKED =
            Option.flag(
                            "scan.auto-create.retain-acked-messages",
                            false,
                            "Whether it keeps acknowledged messages too, which is billed.")
                    .setBy("retainAckedMessages");
    static final Option<Duration> EXPIRATION =
            Option.duration(
                            "scan.auto-create.expiration-ttl",
                            "After how long without use Pub/Sub deletes it.")
                    .setBy("expirationTtl")
                    .mustBe("at least a day", ttl -> ttl.toDays() >= 1);
    static final Option<Boolean> NEVER_EXPIRE =
            Option.flag("scan.auto-create.never-expire", false, "Whether Pub/Sub never deletes it.")
                    .setBy("neverExpire");
    static final Option<String> DEAD_LETTER_TOPIC =
            Option.text(
                            "scan.auto-create.dead-letter.topic",
                            "Where Pub/Sub itself moves messages that were delivered too often.")
                    .setBy("deadLetterPolicy");
    static final Option<Integer> MAX_ATTEMPTS =
            Option.number(
                            "scan.auto-create.dead-letter.max-delivery-attempts",
                            100,
                            "How many deliveries are too many. Restarts count.")
                    .setBy("deadLetterPolicy")
                    .mustBe("from 5 to 100", attempts -> attempts >= 5 && attempts <= 100);
    static final Option<String> FILTER =
            Option.text(
                            "scan.auto-create.filter",
                            "Pub/Sub's filter on the attributes of the messages that it takes.")
                    .setBy("filter")
                    .mustBe("at most 256 bytes", filter -> filter.getBytes(UTF_8).length <= 256);

    static final List<Option<?>> ALL =
            List.of(
                    TOPIC,
                    TOPICS,
                    ACK_DEADLINE,
                    ORDERING,
                    EXACTLY_ONCE,
                    RETENTION,
                    RETAIN_ACKED,
                    EXPIRATION,
                    NEVER_EXPIRE,
                    DEAD_LETTER_TOPIC,
                    MAX_ATTEMPTS,
                    FILTER);

    private CreationOptions() {}

    private static Predicate<Duration> within(Duration least, Duration most) {
        return time -> time.compareTo(least) >= 0 && time.compareTo(most) <= 0;
    }

    /** Returns the subscriptions that a table may create. */
    public static List<Subscription> ofTable(Settings settings) {
        List<SubscriptionDestination> all = PubSubSourceOptions.subscriptions(settings);
        Map<String, String> topics = Objects.requireNonNullElse(settings.get(TOPICS), Map.of());
        for (String id : topics.keySet()) {
            if (all.stream().noneMatch(subscription -> subscription.getSubscription().equals(id))) {
                throw settings.invalid(TOPICS, id, "the table has no subscription with this id");
            }
        }
        List<Subscription> definitions = new ArrayList<>();
        for (SubscriptionDestination subscription : all) {
            String topic = topics.getOrDefault(subscription.getSubscription(), settings.get(TOPIC));
            if (topic != null) {
                definitions.add(definition(settings, subscription, topic));
            }
        }
        if (definitions.isEmpty()) {
            ALL.forEach(option -> settings.refuseWithout(option, TOPIC));
        }
        return definitions;
    }

    static Subscription definition(
            Settings settings, SubscriptionDestination subscription, String topic) {
        settings.refuseWithout(MAX_ATTEMPTS, DEAD_LETTER_TOPIC);
        Subscription.Builder definition =
                Subscription.newBuilder()
                        .setName(subscription.toString())
                        .setTopic(topicName(settings, TOPIC, topic, subscription))
                        .setEnableMessageOrdering(settings.require(ORDERING))
                        .setEnableExactlyOnceDelivery(settings.require(EXACTLY_ONCE))
                        .setRetainAckedMessages(settings.require(RETAIN_ACKED))
                        .setFilter(Strings.nullToEmpty(settings.get(FILTER)));
        if (settings.has(ACK_DEADLINE)) {
            definition.setAckDeadlineSeconds((int) settings.require(ACK_DEADLINE).toSeconds());
        }
        if (settings.has(RETENTION)) {
            definition.setMessageRetentionDuration(ProtoTimes.toProto(settings.require(RETENTION)));
        }
        if (settings.require(NEVER_EXPIRE)) {
            settings.refuseTogether(NEVER_EXPIRE, EXPIRATION);
            definition.setExpirationPolicy(
                    com.google.pubsub.v1.ExpirationPolicy.getDefaultInstance());
        } else if (settings.has(EXPIRATION)) {
            definition
                    .getExpirationPolicyBuilder()
                    .setTtl(ProtoTimes.toProto(settings.require(EXPIRATION)));
        }
        if (settings.has(DEAD_LETTER_TOPIC)) {
            definition
                    .getDeadLetterPolicyBuilder()
                    .setDeadLetterTopic(
                            topicName(
                                    settings,
                                    DEAD_LETTER_TOPIC,
                                    settings.require(DEAD_LETTER_TOPIC),
                                    subscription))
                    .setMaxDeliveryAttempts(settings.require(MAX_ATTEMPTS));
        }
        return definition.build();
    }

    private static String topicName(
            Settings settings,
            Option<?> option,
            String topic,
            SubscriptionDestination subscription) {
        try {
            return TopicDestination.of(
                            Objects.requireNonNullElse(
                                    settings.get(ConnectionOptions.PROJECT),
                                    subscription.getProject()),
                            topic)
                    .toString();
        } catch (IllegalArgumentException e) {
            throw settings.invalid(option, topic, e.getMessage());
        }
    }
}
