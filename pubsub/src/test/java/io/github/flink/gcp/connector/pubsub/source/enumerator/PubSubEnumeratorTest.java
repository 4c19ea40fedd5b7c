package io.github.flink.gcp.connector.pubsub.source.enumerator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.base.Throwables;
import com.google.protobuf.ByteString;
import com.google.protobuf.TextFormat;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.deadletter.PubSubDeadLetterQueue;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import io.github.flink.gcp.connector.pubsub.source.CreationOptions;
import io.github.flink.gcp.connector.pubsub.source.DeserializationFailurePolicy;
import io.github.flink.gcp.connector.pubsub.source.OrderingMode;
import io.github.flink.gcp.connector.pubsub.source.PubSubSource;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceBuilder;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.PubSubStartPosition;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionCreateOptions;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.pubsub.source.watermark.DeliveryProgress;
import io.github.flink.gcp.connector.pubsub.source.watermark.HoldReason;
import io.github.flink.gcp.connector.pubsub.source.watermark.ProgressReport;
import io.github.flink.gcp.connector.pubsub.source.watermark.ProgressUpdate;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Fault;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.github.flink.gcp.connector.testkit.pubsub.FakeSubscription;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.testutils.source.reader.TestingSplitEnumeratorContext;
import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@ExtendWith(FakeGoogleCloudExtension.class)
class PubSubEnumeratorTest {
    private static final String NAME = "projects/acme/subscriptions/one";
    private static final String TOPIC = "projects/acme/topics/clicks";
    private static final String NAME_HEX =
            "001f70726f6a656374732f61636d652f737562736372697074696f6e732f6f6e65";
    private static final SubscriptionDestination ONE = SubscriptionDestination.of(NAME);
    private static final EnumeratorState READING_ONE =
            new EnumeratorState(Map.of(ONE, SettlingSeek.NONE));
    private final Instant recent = Instant.now().minusSeconds(600);

    private final TestingSplitEnumeratorContext<SubscriptionSplit> context =
            new TestingSplitEnumeratorContext<>(2);
    private PubSubSourceBuilder<PubsubMessage> builder;
    private Set<String> emptySplits = Set.of();

    @BeforeEach
    void prepare(FakeGoogleCloud cloud) {
        cloud.pubSub().createTopic("projects/acme/topics/clicks");
        builder =
                PubSubSource.<PubsubMessage>builder()
                        .subscription(ONE)
                        .deserializer(PubSubDeserializationSchema.messages())
                        .emulatorEndpoint(cloud.endpoint());
    }

    private void run(SplitEnumerator<SubscriptionSplit, EnumeratorState> enumerator) {
        register(0);
        enumerator.start();
        enumerator.addReader(0);
        context.triggerAllActions();
        register(1);
        enumerator.addReader(1);
    }

    private void register(int subtask) {
        if (!context.registeredReaders().containsKey(subtask)) {
            context.registerReader(subtask, "localhost");
        }
    }

    private Throwable failure() {
        return catchThrowable(() -> run(builder.build().createEnumerator(context)));
    }

    private List<AssignedSubscription> splitsOf(int subtask) {
        return context.getSplitAssignments().get(subtask).getAssignedSplits().stream()
                .map(AssignedSubscription.class::cast)
                .toList();
    }

    @Test
    void aDeniedLookupStillGivesEverySubtaskEverySubscriptionOnce(FakeGoogleCloud cloud) {
        cloud.faults().always("GetSubscription", Fault.refuse(Status.PERMISSION_DENIED));
        builder.subscriptions(SubscriptionDestination.of("acme", "two"), ONE);

        run(builder.build().createEnumerator(context));

        assertThat(splitsOf(0))
                .hasSize(2)
                .noneMatch(AssignedSubscription::restored)
                .isEqualTo(splitsOf(1));
        assertThat(builder.build().getLineageVertex().datasets())
                .extracting(LineageDataset::name)
                .containsExactly("subscription:acme:one", "subscription:acme:two");
    }

    private long report(PubSubEnumerator enumerator, int subtask, long millis) throws Exception {
        DeliveryProgress progress = new DeliveryProgress(millis, millis, millis, HoldReason.NONE);
        enumerator.handleSourceEvent(
                subtask,
                new ProgressReport(
                        Map.of(NAME, progress),
                        Set.of(),
                        emptySplits,
                        true,
                        false,
                        false,
                        -1,
                        millis));
        return ((ProgressUpdate) context.getSentEvents().get(subtask).getLast())
                .getMinProgress()
                .publishMillis();
    }

    @Test
    void respondsWithMinimumProgressOnlyWhileEverySubtaskHasReported(FakeGoogleCloud cloud)
            throws Exception {
        cloud.pubSub().createSubscription(NAME, TOPIC);
        PubSubEnumerator enumerator = (PubSubEnumerator) builder.build().createEnumerator(context);
        run(enumerator);

        assertThat(report(enumerator, 0, 100)).isEqualTo(Long.MIN_VALUE);
        assertThat(report(enumerator, 1, 200)).isEqualTo(100);
        enumerator.addReader(0);
        assertThat(report(enumerator, 1, 300)).isEqualTo(Long.MIN_VALUE);
    }

    @Test
    void sendsNoUpdateWhileSubtaskHasNotTakenPendingCheckpoint(FakeGoogleCloud cloud)
            throws Exception {
        cloud.pubSub().createSubscription(NAME, TOPIC);
        PubSubEnumerator enumerator = (PubSubEnumerator) builder.build().createEnumerator(context);
        run(enumerator);
        report(enumerator, 0, 100);

        enumerator.snapshotState(7);
        report(enumerator, 0, 200);
        assertThat(context.getSentEvents().get(0)).hasSize(1);

        enumerator.notifyCheckpointAborted(7);
        assertThat(report(enumerator, 1, 300)).isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource({
        // readable, exactly-once, maximum backoff (-1 for the default), option, expected
        "true, false, , , 20",
        "true, true, , , 60",
        "true, false, 45, 0, 65",
        "true, false, -1, , 620",
        "false, false, 45, , 660",
        "false, false, 45, 45, 105"
    })
    void allowsForLongestLeaseAndBackoff(
            boolean readable,
            boolean exactlyOnce,
            Integer backoffSeconds,
            Integer optionSeconds,
            int expectedSeconds,
            FakeGoogleCloud cloud) {
        Subscription.Builder subscription =
                Subscription.newBuilder()
                        .setName(NAME)
                        .setTopic(TOPIC)
                        .setEnableExactlyOnceDelivery(exactlyOnce);
        if (backoffSeconds != null) {
            subscription.getRetryPolicyBuilder().getMinimumBackoffBuilder().setSeconds(1);
            if (backoffSeconds >= 0) {
                subscription
                        .getRetryPolicyBuilder()
                        .getMaximumBackoffBuilder()
                        .setSeconds(backoffSeconds);
            }
        }
        cloud.pubSub().createSubscription(subscription.build());
        cloud.faults()
                .when("GetSubscription", () -> !readable, Fault.refuse(Status.PERMISSION_DENIED));
        if (optionSeconds != null) {
            builder.maxRetryBackoff(Duration.ofSeconds(optionSeconds));
        }

        run(builder.build().restoreEnumerator(context, READING_ONE));

        assertThat(splitsOf(1).get(0).restored()).isTrue();
        assertThat(splitsOf(1).get(0).maxRedeliveryTime()).hasSeconds(expectedSeconds);
    }

    @Test
    void nackNeedsADeadLetterPolicy(FakeGoogleCloud cloud) {
        cloud.pubSub().createSubscription(NAME, "projects/acme/topics/clicks");
        builder.deserializationFailurePolicy(DeserializationFailurePolicy.NACK);

        assertThat(failure())
                .hasMessageContaining("no dead-letter policy")
                .hasStackTraceContaining("SuppressRestartsException");
    }

    private FakeSubscription retaining(FakeGoogleCloud cloud) {
        cloud.pubSub()
                .createSubscription(
                        Subscription.newBuilder()
                                .setName(NAME)
                                .setTopic(TOPIC)
                                .setRetainAckedMessages(true)
                                .build());
        for (int second : List.of(10, 20, 30)) {
            cloud.pubSub()
                    .publish(
                            TOPIC,
                            PubsubMessage.newBuilder()
                                    .setData(ByteString.copyFromUtf8("x"))
                                    .setPublishTime(Rpc.timestamp(recent.plusSeconds(second)))
                                    .build());
        }
        return cloud.pubSub().subscription(NAME);
    }

    private long unackedFrom(PubSubStartPosition position, FakeSubscription subscription) {
        run(builder.startPosition(position).build().createEnumerator(context));
        return subscription.unacked();
    }

    @Test
    void eachStartPositionLeavesItsMessages(FakeGoogleCloud cloud) {
        FakeSubscription subscription = retaining(cloud);
        cloud.faults().next("Seek", 1, Fault.refuse(Status.UNAVAILABLE));

        assertThat(
                        unackedFrom(
                                PubSubStartPosition.fromTimestamp(recent.plusSeconds(15)),
                                subscription))
                .isEqualTo(2);
        cloud.pubSub().createSnapshot("projects/acme/snapshots/two", NAME);
        assertThat(unackedFrom(PubSubStartPosition.latest(), subscription)).isZero();
        assertThat(unackedFrom(PubSubStartPosition.continueFromSubscription(), subscription))
                .isZero();
        assertThat(unackedFrom(PubSubStartPosition.earliestRetained(), subscription)).isEqualTo(3);
        assertThat(unackedFrom(PubSubStartPosition.fromSnapshot(" two "), subscription))
                .isEqualTo(2);
    }

    @Test
    void aFailureBeforeTheFirstCheckpointSkipsNothingAndARestoreNeverSeeks(FakeGoogleCloud cloud)
            throws Exception {
        FakeSubscription subscription = retaining(cloud);
        PubSubSource<PubsubMessage> source =
                builder.startPosition(PubSubStartPosition.latest()).build();
        var first = source.createEnumerator(context);
        EnumeratorState beforeTheSeek = first.snapshotState(1);
        run(first);
        cloud.pubSub().publish(TOPIC, "after the start");

        run(source.createEnumerator(context));
        run(source.restoreEnumerator(context, beforeTheSeek));
        assertThat(cloud.faults().calls("Seek")).isEqualTo(3);
        run(builder.build().restoreEnumerator(context, first.snapshotState(2)));

        assertThat(cloud.faults().calls("Seek")).isEqualTo(3);
        assertThat(subscription.unacked()).isOne();
    }

    @Test
    void aMissingSnapshotIsNamed(FakeGoogleCloud cloud) {
        retaining(cloud);
        builder.startPosition(PubSubStartPosition.fromSnapshot("gone"));

        assertThat(failure())
                .hasMessageContaining("projects/acme/snapshots/gone")
                .hasStackTraceContaining("SuppressRestartsException");
        assertThat(context.getSplitAssignments()).isEmpty();
    }

    private SubscriptionCreateOptions.Builder creation() {
        return SubscriptionCreateOptions.builder().topic(TopicDestination.of(TOPIC));
    }

    @Test
    void aMissingSubscriptionIsCreatedWithItsSettingsThoughLookingIsDenied(FakeGoogleCloud cloud)
            throws Exception {
        cloud.faults().always("GetSubscription", Fault.refuse(Status.PERMISSION_DENIED));
        cloud.faults().next("Seek", 2, Fault.refuse(Status.NOT_FOUND));
        builder.orderingMode(OrderingMode.PER_KEY)
                .startPosition(PubSubStartPosition.earliestRetained())
                .subscription(
                        ONE,
                        creation()
                                .ackDeadline(Duration.ofSeconds(30))
                                .messageRetention(Duration.ofHours(1))
                                .retainAckedMessages(true)
                                .neverExpire()
                                .enableExactlyOnceDelivery(true)
                                .deadLetterPolicy(TopicDestination.of("acme", "dead"), 7)
                                .filter("attributes:city")
                                .build());

        run(builder.build().createEnumerator(context));
        run(builder.build().createEnumerator(context));

        assertThat(cloud.pubSub().subscription(NAME).definition())
                .isEqualTo(
                        TextFormat.parse(
"""
name: '%s' topic: '%s' ack_deadline_seconds: 30 message_retention_duration { seconds: 3600 } retain_acked_messages: true
expiration_policy {} enable_message_ordering: true enable_exactly_once_delivery: true filter: 'attributes:city'
dead_letter_policy { dead_letter_topic: 'projects/acme/topics/dead' max_delivery_attempts: 7 }\
"""
                                        .formatted(NAME, TOPIC),
                                Subscription.class));
    }

    @Test
    void aSubscriptionThatWasReadAndDeletedIsNotCreatedAgain() {
        builder.subscription(ONE, creation().build());

        assertThatThrownBy(() -> run(builder.build().restoreEnumerator(context, READING_ONE)))
                .hasMessageContaining("was deleted, and its unread messages");
    }

    @Test
    void aSubscriptionThatDoesNotFitTheSourceIsRefusedAndNotMoved(FakeGoogleCloud cloud) {
        retaining(cloud);
        builder.startPosition(PubSubStartPosition.latest());

        builder.deadLetterQueue(
                PubSubDeadLetterQueue.builder()
                        .topic(TopicDestination.of(TOPIC))
                        .emulatorEndpoint(cloud.endpoint())
                        .build());
        assertThat(failure()).hasMessageContaining("its own dead letters");
        builder.orderingMode(OrderingMode.PER_KEY);
        assertThat(failure()).hasMessageContaining("without message ordering");
        builder.subscription(ONE, creation().topic(TopicDestination.of("acme", "other")).build());
        assertThat(failure()).hasMessageContaining("instead of projects/acme/topics/other");
        assertThat(cloud.faults().calls("Seek")).isZero();
    }

    @Test
    void forOrderPerKeyOneSubtaskReadsEachSubscription() {
        builder.orderingMode(OrderingMode.PER_KEY).subscription(ONE, creation().build());

        run(builder.build().createEnumerator(context));

        assertThat(splitsOf(0)).hasSize(1);
        assertThat(splitsOf(1)).isEmpty();
        assertThat(context.getSplitAssignments().get(1).hasReceivedNoMoreSplitsSignal()).isTrue();
    }

    @Test
    void readsEveryVersionOfEnumeratorState() throws IOException {
        EnumeratorState.Serializer serializer = new EnumeratorState.Serializer();
        byte[] version1 = HexFormat.of().parseHex("00000001" + NAME_HEX);
        byte[] version2 =
                HexFormat.of()
                        .parseHex("00000001" + NAME_HEX + "0000000000000001" + "0000000000000002");
        EnumeratorState state = new EnumeratorState(Map.of(ONE, new SettlingSeek(1, 2)));

        assertThat(serializer.deserialize(1, version1)).isEqualTo(READING_ONE);
        assertThat(serializer.serialize(state)).isEqualTo(version2);
        assertThat(serializer.deserialize(2, version2)).isEqualTo(state);
        assertThatThrownBy(() -> serializer.deserialize(3, version2))
                .hasMessageContaining("version 3");
        assertThatThrownBy(() -> serializer.deserialize(1, Arrays.copyOf(version1, 9)))
                .hasMessageContaining("corrupt");
    }

    @Test
    void readsEveryVersionOfSplits() throws IOException {
        SubscriptionSplit.Serializer serializer = new SubscriptionSplit.Serializer();
        assertThat(serializer.deserialize(1, HexFormat.of().parseHex(NAME_HEX + "01" + "00000028")))
                .isEqualTo(new AssignedSubscription(ONE, true, 40, true, SettlingSeek.NONE));
        for (var entry :
                Map.of(
                                "00"
                                                + NAME_HEX
                                                + "01"
                                                + "00000028"
                                                + "00"
                                                + "0000000000000001"
                                                + "0000000000000002",
                                        new AssignedSubscription(
                                                ONE, true, 40, false, new SettlingSeek(1, 2)),
                                "01"
                                                + "0000000000000005"
                                                + "00000001"
                                                + "0000000000000009"
                                                + "00000003",
                                        new ReaderState(5, List.of(9L), 3))
                        .entrySet()) {
            byte[] version2 = HexFormat.of().parseHex(entry.getKey());
            assertThat(serializer.serialize(entry.getValue())).isEqualTo(version2);
            assertThat(serializer.deserialize(2, version2)).isEqualTo(entry.getValue());
        }
    }

    @Test
    void retainsTargetOfFirstSeekWhenJobIsBuiltAgainAndRestored(FakeGoogleCloud cloud)
            throws Exception {
        retaining(cloud);
        var first =
                builder.startPosition(PubSubStartPosition.fromTimestamp(recent))
                        .build()
                        .createEnumerator(context);
        run(first);
        run(
                builder.startPosition(PubSubStartPosition.latest())
                        .build()
                        .restoreEnumerator(context, first.snapshotState(1)));

        assertThat(splitsOf(0))
                .hasSize(2)
                .allMatch(split -> split.seek().targetMillis() == recent.toEpochMilli());
    }

    @ParameterizedTest
    // topic retention in hours, retain acked, readable, age in hours, expected
    @CsvSource({
        "0, false, true, 1, retains no acknowledged messages",
        "24, false, true, 25, at most 1 d",
        "0, true, true, 169, at most 7 d",
        "0, false, false, 745, at most 31 d",
        "24, false, true, 23,",
        "24, true, true, 167,",
        "0, false, false, 743,"
    })
    void rejectsStartTimestampBeforeRetentionWithoutSeeking(
            int topicHours,
            boolean retainAcked,
            boolean readable,
            int ageHours,
            String expected,
            FakeGoogleCloud cloud) {
        Topic.Builder topic = Topic.newBuilder().setName(TOPIC + "-retaining");
        if (topicHours > 0) {
            topic.getMessageRetentionDurationBuilder().setSeconds(topicHours * 3600L);
        }
        cloud.pubSub().createTopic(topic.build());
        cloud.pubSub()
                .createSubscription(
                        Subscription.newBuilder()
                                .setName(NAME)
                                .setTopic(topic.getName())
                                .setRetainAckedMessages(retainAcked)
                                .build());
        cloud.faults()
                .when("GetSubscription", () -> !readable, Fault.refuse(Status.PERMISSION_DENIED));
        builder.startPosition(
                PubSubStartPosition.fromTimestamp(Instant.now().minus(Duration.ofHours(ageHours))));

        Throwable failure = failure();

        if (expected == null) {
            assertThat(failure).isNull();
        } else {
            assertThat(failure).hasMessageContainingAll("startPosition(...)", expected);
        }
        assertThat(cloud.faults().calls("Seek")).isEqualTo(expected == null ? 1 : 0);
    }

    @Test
    void failsOnlyWhenSubscriptionOfDeletedTopicIsDrained(FakeGoogleCloud cloud) throws Exception {
        cloud.pubSub().createSubscription(NAME, TOPIC);
        cloud.pubSub().deleteTopic(TOPIC);
        PubSubEnumerator enumerator =
                (PubSubEnumerator)
                        builder.subscription(ONE, creation().build())
                                .build()
                                .createEnumerator(context);
        run(enumerator);
        report(enumerator, 1, 100);
        emptySplits = Set.of(NAME);
        report(enumerator, 0, 100);
        context.triggerAllActions();

        report(enumerator, 1, 200);

        assertThatThrownBy(context::triggerAllActions).hasMessageContainingAll(NAME, "was deleted");
    }

    @Test
    void doesNotSuppressRestartsOfRestoredJobForNewMissingSubscription() {
        Throwable failure =
                catchThrowable(() ->
                        run(
                                builder.build()
                                        .restoreEnumerator(context, EnumeratorState.NOT_STARTED)));

        assertThat(Throwables.getStackTraceAsString(failure))
                .contains(NAME + " does not exist")
                .doesNotContain("SuppressRestartsException");
    }

    @Test
    void allowsHundredDeliveryAttemptsByDefault() {
        Settings settings =
                Settings.ofTable(
                        Configuration.fromMap(
                                Map.of(
                                        "subscription",
                                        NAME,
                                        "scan.auto-create.topic",
                                        TOPIC,
                                        "scan.auto-create.dead-letter.topic",
                                        "dead")),
                        PubSubSourceOptions.ALL);

        assertThat(
                        CreationOptions.ofTable(settings)
                                .getFirst()
                                .getDeadLetterPolicy()
                                .getMaxDeliveryAttempts())
                .isEqualTo(100);
    }
}
