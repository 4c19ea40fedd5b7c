package io.github.flink.gcp.connector.pubsub.sink;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableList;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.CreateDisposition;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.pubsub.AttributeOption;
import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The options of the Pub/Sub sink. */
@Internal
public final class PubSubSinkOptions {
    public static final Option<String> TOPIC =
            Option.text(
                            "topic",
                            "The topic's id or full name. With a topic metadata column, the topic of rows where that is null.")
                    .setBy("topic");

    public static final Option<String> ID_ATTRIBUTE =
            AttributeOption.of(
                    "idAttribute",
                    "sink.id-attribute",
                    "An attribute that gets a unique id, which retries keep, unless the message has it. With a changelog format the default is change-id.");
    public static final Option<String> TIMESTAMP_ATTRIBUTE =
            AttributeOption.of(
                    "timestampAttribute",
                    "sink.timestamp-attribute",
                    "An attribute that gets the record's event time, unless the message has it.");

    public static final Option<TimestampFormat> TIMESTAMP_FORMAT =
            Option.choice(
                            "sink.timestamp-format",
                            TimestampFormat.EPOCH_MILLIS,
                            "The form of that attribute: epoch-millis or rfc-3339.")
                    .setBy("timestampFormat");

    public static final Option<Integer> ORDERING_KEY_BUCKETS =
            Option.number(
                            "sink.ordering-key.buckets",
                            128,
                            "How many ordering keys a changelog's primary keys are hashed into. Each carries 1 MB/s. Change it only when all subscribers have caught up.")
                    .mustBe("from 1 to 100,000", count -> count >= 1 && count <= 100_000);

    static final Option<Boolean> PER_DESTINATION_METRICS =
            Option.flag(
                            "sink.metrics.per-destination",
                            false,
                            "Whether records and bytes are also counted for each topic.")
                    .setBy("perDestinationMetrics");

    public static final Option<Duration> RETENTION =
            Option.duration(
                            "sink.auto-create.message-retention",
                            Duration.ofHours(24),
                            "How long a created topic keeps messages, which is billed. 0 for not at all.")
                    .setBy("messageRetention")
                    .mustBe(
                            "0, or from 10 minutes to 31 days",
                            retention ->
                                    retention.isZero()
                                            || (retention.toMinutes() >= 10
                                                    && retention.compareTo(Duration.ofDays(31))
                                                            <= 0));

    static final Option<String> KMS_KEY =
            Option.text("sink.auto-create.kms-key-name", "The Cloud KMS key of a created topic.")
                    .setBy("kmsKeyName")
                    .mustBe(
                            "projects/P/locations/L/keyRings/R/cryptoKeys/K",
                            name ->
                                    name.matches(
                                            "projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+"));

    static final Option<List<String>> REGIONS =
            Option.names(
                            "sink.auto-create.storage-policy.allowed-regions",
                            "The regions in which a created topic may store messages, separated by ';'.")
                    .setBy("allowedPersistenceRegions")
                    .cleanedBy(regions -> regions.stream().map(Ascii::toLowerCase).toList());

    static final Option<Boolean> ENFORCE_IN_TRANSIT =
            Option.flag(
                            "sink.auto-create.storage-policy.enforce-in-transit",
                            false,
                            "Whether a created topic refuses calls that arrive outside those regions.")
                    .setBy("enforceInTransit");

    public static final List<Option<?>> CREATION =
            List.of(RETENTION, KMS_KEY, REGIONS, ENFORCE_IN_TRANSIT);

    public static final List<Option<?>> ALL =
            ImmutableList.<Option<?>>builder()
                    .add(
                            TOPIC,
                            ID_ATTRIBUTE,
                            TIMESTAMP_ATTRIBUTE,
                            TIMESTAMP_FORMAT,
                            ORDERING_KEY_BUCKETS,
                            PER_DESTINATION_METRICS,
                            SinkOptions.COMPRESSION,
                            SinkOptions.CREATE_DISPOSITION)
                    .addAll(CREATION)
                    .build();

    private PubSubSinkOptions() {}

    /** Throws if the options contradict each other. */
    public static void validate(Settings settings) {
        ConnectionOptions.validate(settings);
        settings.refuseWithout(TIMESTAMP_FORMAT, TIMESTAMP_ATTRIBUTE);
        checkArgument(
                !settings.has(ID_ATTRIBUTE)
                        || !settings.require(ID_ATTRIBUTE)
                                .equals(settings.get(TIMESTAMP_ATTRIBUTE)),
                "%s and %s name the same attribute.",
                settings.nameOf(ID_ATTRIBUTE),
                settings.nameOf(TIMESTAMP_ATTRIBUTE));
        if (settings.require(ENFORCE_IN_TRANSIT)) {
            settings.refuseWithout(ENFORCE_IN_TRANSIT, REGIONS);
        }
        for (Option<?> creation : CREATION) {
            checkArgument(
                    !settings.has(creation)
                            || settings.require(SinkOptions.CREATE_DISPOSITION)
                                    != CreateDisposition.CREATE_NEVER,
                    "%s has no effect, because %s is create-never.",
                    settings.nameOf(creation),
                    settings.nameOf(SinkOptions.CREATE_DISPOSITION));
        }
    }

    /** Returns the fixed topic, or null if there is none. */
    public static @Nullable TopicDestination topic(Settings settings) {
        String topic = settings.get(TOPIC);
        return topic == null
                ? null
                : ConnectionOptions.resource(settings, TOPIC, topic, TopicDestination::of);
    }
}
