package io.github.flink.gcp.connector.pubsub.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Topic;
import io.github.flink.gcp.connector.base.failure.FailedElement;
import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.failure.FailureHandlerContext;
import io.github.flink.gcp.connector.base.lineage.PhysicalResourceFacet;
import io.github.flink.gcp.connector.base.lineage.ResourceIdentifier;
import io.github.flink.gcp.connector.base.sink.Compression;
import io.github.flink.gcp.connector.base.sink.CreateDisposition;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import io.github.flink.gcp.connector.testing.CapturedLog;
import io.github.flink.gcp.connector.testing.Stub;
import io.github.flink.gcp.connector.testing.WriterHarness;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Fault;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.grpc.Status;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(FakeGoogleCloudExtension.class)
class PubSubSinkTest {
    private static final String TOPIC = "projects/acme/topics/clicks";
    private static final String FRESH = "projects/acme/topics/fresh";

    private final PubSubSerializationSchema<String> text =
            PubSubSerializationSchema.payload(new SimpleStringSchema());
    private final List<FailedMessage> failed = new ArrayList<>();
    private FakeGoogleCloud cloud;
    private PubSubSinkBuilder<String> builder;
    private WriterHarness<String> harness;

    @BeforeEach
    void createTopic(FakeGoogleCloud fake) {
        cloud = fake;
        cloud.pubSub().createTopic(TOPIC);
        builder = unaddressed().topic(TopicDestination.of(TOPIC));
    }

    private PubSubSinkBuilder<String> unaddressed() {
        return PubSubSink.<String>builder().serializer(text).emulatorEndpoint(cloud.endpoint());
    }

    @AfterEach
    void close() throws Exception {
        if (harness != null) {
            harness.close();
        }
    }

    private WriterHarness<String> writer() throws IOException {
        if (harness == null) {
            harness = new WriterHarness<>(builder.build());
        }
        return harness;
    }

    private static List<String> numbers(int count) {
        return IntStream.range(0, count).mapToObj(Integer::toString).toList();
    }

    private List<String> published() {
        return cloud.pubSub().publishedText(TOPIC);
    }

    @Test
    void aFlushReturnsOnceEverythingIsPublishedAndCounted() throws Exception {
        builder.serializer(record -> record.equals("0") ? null : text.serialize(record));

        writer().writeAndFlush(numbers(5001));

        assertThat(Set.copyOf(published())).hasSize(5000);
        assertThat(harness.metrics.value("numRecordsSend")).isEqualTo(5000);
        assertThat(harness.metrics.value("numBytesSend")).isGreaterThan(5000);
        assertThat(harness.metrics.value("recordsSkipped")).isOne();
        assertThat(harness.metrics.value("inFlightMessages")).isZero();
    }

    @Test
    void anIdleTaskIsWokenToSendWhatIsLeft() throws Exception {
        writer().write(numbers(500));

        await().pollInSameThread()
                .untilAsserted(() -> {
                    harness.runMail();
                    assertThat(published()).hasSize(500);
                });
    }

    @Test
    void largeMessagesAreSplitOverRequestsByTheirWireSize() throws Exception {
        builder.serializer(text.withAttributes(record -> Map.of("k", "é".repeat(500))));

        writer().writeAndFlush(Collections.nCopies(4, "x".repeat(9_990_000)));
        writer().writeAndFlush(Collections.nCopies(1500, "x".repeat(9_500)));

        assertThat(cloud.pubSub().published(TOPIC)).hasSize(1504);
        assertThat(harness.metrics.names()).noneMatch(name -> name.startsWith("errorClass"));
    }

    @Test
    void eachKeyKeepsItsOrderThroughDelaysErrorsAndLostResponses() throws Exception {
        builder.serializer(text.withOrderingKey(record -> "k" + Integer.parseInt(record) % 7))
                .maxInFlightBytes(20_000);
        cloud.faults().randomly("Publish", 0.05, 1, Fault.refuse(Status.UNAVAILABLE));
        cloud.faults().randomly("Publish", 0.05, 2, Fault.loseResponse(Status.INTERNAL));
        cloud.faults().randomly("Publish", 0.3, 3, Fault.delay(Duration.ofMillis(15)));

        writer().writeAndFlush(numbers(10_000));

        List<Integer> firstArrivals =
                published().stream().distinct().map(Integer::valueOf).toList();
        assertThat(firstArrivals).hasSize(10_000);
        assertThat(firstArrivals.stream().collect(Collectors.groupingBy(n -> n % 7)).values())
                .allSatisfy(ofOneKey -> assertThat(ofOneKey).isSorted());
        assertThat(harness.metrics.value("errorClass.INTERNAL.errors")).isPositive();
    }

    @Test
    void nothingIsLostWhenTheServerGoesDownAndComesBack() throws Exception {
        cloud.faults().always("Publish", Fault.stall());
        writer().write(numbers(3000));
        await().until(() -> cloud.faults().calls("Publish") > 0);
        cloud.goDown();
        cloud.faults().clear();
        cloud.comeBack();

        writer().writeAndFlush(List.of());

        assertThat(Set.copyOf(published())).hasSize(3000);
    }

    @Test
    void anEmptyAnInvalidAndAnUnserializableRecordGoAloneToTheHandler() throws Exception {
        cloud.pubSub()
                .requireOfMessages(
                        TOPIC, message -> !message.getData().toStringUtf8().equals("700"));
        builder.failedMessageHandler(failed::add)
                .serializer(record ->
                        text.serialize(record.equals("5") ? "" : "" + Integer.parseInt(record)));

        writer().write(List.of("not a number"));
        writer().writeAndFlush(numbers(1000));

        assertThat(published()).hasSize(998).doesNotHaveDuplicates();
        assertThat(failed).hasSize(3).allMatch(one -> one.describeDestination().equals(TOPIC));
        assertThat(failed.get(0).getCause()).isInstanceOf(NumberFormatException.class);
        assertThat(failed.get(1).getErrorMessage()).contains("neither data nor an attribute");
        assertThat(failed.get(2).getMessage()).isEqualTo(text.serialize("700"));
        assertThat(harness.metrics.value("numRecordsSendErrors")).isEqualTo(3);
    }

    @Test
    void byDefaultABadRecordFailsTheJob() {
        cloud.pubSub().requireOfMessages(TOPIC, message -> false);

        assertThatThrownBy(() -> writer().writeAndFlush(List.of("x")))
                .hasMessageContainingAll(TOPIC, "schema");
    }

    @Test
    void droppingLogsNoPayloadAndEndsAfterAnUnbrokenRun() throws Exception {
        builder.failedMessageHandler(FailureHandler.logAndDrop())
                .serializer(record -> text.serialize("" + Integer.parseInt(record)));
        try (CapturedLog log = new CapturedLog()) {
            writer().write(Collections.nCopies(100, "hunter2"));
            writer().write(List.of("1"));
            writer().writeAndFlush(Collections.nCopies(100, "hunter2"));

            assertThat(log.with("Dropped a record for " + TOPIC)).hasSizeBetween(100, 110);
            assertThat(log.with("hunter2")).isEmpty();
        }
        assertThatThrownBy(() -> writer().write(List.of("hunter2")))
                .hasMessageContainingAll(
                        "101 bad records in a row", "maxConsecutiveRejections(...)");
    }

    @Test
    void aTopicThatRefusesEverythingFailsTheJobEvenWhenDropping() {
        builder.failedMessageHandler(FailureHandler.logAndDrop());
        cloud.pubSub().requireOfMessages(TOPIC, message -> false);

        assertThatThrownBy(() -> writer().writeAndFlush(numbers(500)))
                .hasMessageContaining("in a row");
    }

    @Test
    void aHandlerIsFlushedAfterTheLastRecordOfACheckpoint() throws Exception {
        List<String> events = new ArrayList<>();
        cloud.pubSub().requireOfMessages(TOPIC, message -> false);
        builder.failedMessageHandler(
                new FailureHandler<FailedElement>() {
                    @Override
                    public void open(FailureHandlerContext context) {
                        events.add("open " + context.getSubtaskIndex());
                    }

                    @Override
                    public void handle(FailedElement element) {
                        events.add(element.getConnector());
                    }

                    @Override
                    public void flush() {
                        events.add("flush");
                    }

                    @Override
                    public void close() {
                        events.add("close");
                    }
                });

        writer().writeAndFlush(List.of("x"));
        harness.close();

        assertThat(events).containsExactly("open 0", "pubsub", "flush", "close");
    }

    @Test
    void aMissingPermissionFailsTheJobAndDropsNothing() {
        builder.failedMessageHandler(failed::add);
        cloud.faults().always("Publish", Fault.refuse(Status.PERMISSION_DENIED));

        assertThatThrownBy(() -> writer().writeAndFlush(numbers(3)))
                .hasMessageContainingAll(TOPIC, "roles/pubsub.publisher");
        assertThat(failed).isEmpty();
    }

    @Test
    void anOrderedSinkGivesUpOnAnOutageAndThenCloses() throws Exception {
        builder.serializer(text.withOrderingKey(record -> "k"))
                .stallTimeout(Duration.ofMillis(500));
        cloud.faults().always("Publish", Fault.stall());
        writer().write(numbers(10));
        await().until(() -> cloud.faults().calls("Publish") > 0);

        assertThatThrownBy(() -> writer().writeAndFlush(List.of()))
                .hasMessageContainingAll(TOPIC, cloud.endpoint(), "stallTimeout(...)");
        harness.close();
        cloud.faults().clear();
        assertThat(cloud.faults().calls("Publish")).isOne();
    }

    @Test
    void aResolverChoosesTheTopicAndABadNameIsABadRecord() throws Exception {
        builder =
                unaddressed()
                        .destinationResolver(
                                (record, context) -> TopicDestination.of("acme", record))
                        .failedMessageHandler(failed::add);

        writer().writeAndFlush(List.of("clicks", "fresh", "no good", "clicks"));

        assertThat(published()).containsExactly("clicks", "clicks");
        assertThat(cloud.pubSub().publishedText(FRESH)).containsExactly("fresh");
        assertThat(failed)
                .singleElement()
                .returns(text.serialize("no good").toByteArray(), FailedMessage::getPayloadBytes);
        assertThat(builder.build().getLineageVertex().datasets()).isEmpty();
    }

    @Test
    void gzipIsUsedForRequestsThatGainFromIt() throws Exception {
        builder.compression(Compression.GZIP);

        writer().writeAndFlush(List.of("x"));
        assertThat(cloud.faults().lastHeader("Publish", "grpc-encoding")).isEmpty();
        writer().writeAndFlush(List.of("x".repeat(1000)));

        assertThat(cloud.faults().lastHeader("Publish", "grpc-encoding")).containsExactly("gzip");
        assertThat(published()).containsExactly("x", "x".repeat(1000));
    }

    @Test
    void aMissingTopicIsCreatedOnceWithRetentionAndOneWarningThoughItAppearsLate()
            throws Exception {
        builder.topic(TopicDestination.of(FRESH));
        cloud.faults().next("Publish", 40, Fault.refuse(Status.NOT_FOUND));
        cloud.faults().next("CreateTopic", 1, Fault.refuse(Status.UNAVAILABLE));
        try (CapturedLog log = new CapturedLog()) {
            writer().writeAndFlush(numbers(3000));

            assertThat(log.with(FRESH))
                    .singleElement()
                    .asString()
                    .contains("24h", "billed", "seek");
        }
        assertThat(cloud.pubSub().published(FRESH)).hasSize(3000);
        assertThat(cloud.pubSub().topic(FRESH).getMessageRetentionDuration().getSeconds())
                .isEqualTo(86_400);
        assertThat(cloud.faults().calls("CreateTopic")).isEqualTo(2);
    }

    @Test
    void creationSettingsReachTheTopicAndAnotherCreatorsAreNoticed() throws Exception {
        String key = "projects/p/locations/l/keyRings/r/cryptoKeys/k";
        builder =
                unaddressed()
                        .destinationResolver((record, context) -> TopicDestination.of(record))
                        .topicCreateOptions(
                                TopicCreateOptions.builder()
                                        .messageRetention(Duration.ZERO)
                                        .kmsKeyName(key)
                                        .allowedPersistenceRegions(List.of(" Europe-West1"))
                                        .enforceInTransit(true)
                                        .build());
        writer().writeAndFlush(List.of(FRESH));

        Topic topic = cloud.pubSub().topic(FRESH);
        assertThat(topic.hasMessageRetentionDuration()).isFalse();
        assertThat(topic.getKmsKeyName()).isEqualTo(key);
        assertThat(topic.getMessageStoragePolicy().getAllowedPersistenceRegionsList())
                .containsExactly("europe-west1");
        assertThat(topic.getMessageStoragePolicy().getEnforceInTransit()).isTrue();

        try (CapturedLog log = new CapturedLog()) {
            cloud.faults().next("Publish", 1, Fault.refuse(Status.NOT_FOUND));
            writer().writeAndFlush(List.of(TOPIC));
            await().until(() -> !log.with("another kms_key_name").isEmpty());
        }
    }

    @Test
    void aTopicThatMayNotBeCreatedEndsAFirstStartForGoodButNotARestoredJob() throws Exception {
        builder.topic(TopicDestination.of(FRESH)).createDisposition(CreateDisposition.CREATE_NEVER);

        assertThatThrownBy(() -> writer().writeAndFlush(List.of("x")))
                .hasMessageContainingAll(FRESH, "createDisposition(...)")
                .hasCauseInstanceOf(SuppressRestartsException.class);
        try (var restored = new WriterHarness<>(builder.build(), OptionalLong.of(1))) {
            assertThatThrownBy(() -> restored.writeAndFlush(List.of("x")))
                    .isInstanceOf(MissingResourceException.class);
        }
        assertThat(cloud.faults().calls("CreateTopic")).isZero();
    }

    @Test
    void aPublisherThatCannotCreateIsToldThePermission() {
        builder.topic(TopicDestination.of(FRESH));
        cloud.faults().always("CreateTopic", Fault.refuse(Status.PERMISSION_DENIED));

        assertThatThrownBy(() -> writer().writeAndFlush(List.of("x")))
                .hasMessageContainingAll(FRESH + " does not exist", "pubsub.topics.create");
    }

    @Test
    void mistakesAreCaughtByTheBuilder() {
        assertThatThrownBy(unaddressed()::build).hasMessageContaining("topic(...)");
        assertThatThrownBy(PubSubSink.builder()::build).hasMessageContaining("serializer(...)");
        assertThatThrownBy(() -> TopicDestination.of("acme", "projects/acme/subscriptions/clicks"))
                .hasMessageContaining("projects/ID/topics/ID");
        assertThatThrownBy(
                        () -> TopicCreateOptions.builder().messageRetention(Duration.ofMinutes(1)))
                .hasMessageContainingAll("messageRetention(...)", "10 minutes");
        assertThat(TopicDestination.of("other", " //pubsub.googleapis.com/" + TOPIC))
                .isEqualTo(TopicDestination.of(" projects/acme", "clicks "));
    }

    @Test
    void aStampedIdIsUniqueSurvivesARetryAndYieldsToTheMessagesOwn() throws Exception {
        cloud.faults().next("Publish", 1, Fault.loseResponse(Status.UNAVAILABLE));
        builder.idAttribute("id")
                .timestampAttribute("at")
                .perDestinationMetrics(true)
                .serializer(
                        text.withAttributes(
                                record -> record.equals("own") ? Map.of("id", "mine") : null));

        writer().writer
                .write("timed", Stub.of(SinkWriter.Context.class, Map.of("timestamp", 1500L)));
        harness.writer.flush(false);
        writer().writeAndFlush(List.of("same", "same", "own"));

        List<PubsubMessage> messages = cloud.pubSub().published(TOPIC);
        assertThat(messages).hasSizeGreaterThan(4);
        assertThat(messages.stream().map(message -> message.getAttributesOrThrow("id")).distinct())
                .hasSize(4)
                .contains("mine");
        assertThat(messages.stream().filter(message -> message.containsAttributes("at")))
                .extracting(message -> message.getAttributesOrThrow("at"))
                .containsExactly("1500", "1500");
        assertThat(harness.metrics.value("destination." + TOPIC + ".numRecordsSend")).isEqualTo(4);
    }

    @Test
    void lineageNamesTheTopic() {
        LineageDataset dataset = builder.build().getLineageVertex().datasets().get(0);

        assertThat(dataset.namespace() + " " + dataset.name())
                .isEqualTo("pubsub topic:acme:clicks");
        assertThat(((PhysicalResourceFacet) dataset.facets().get("gcp")).resources())
                .singleElement()
                .returns("pubsub-topic", ResourceIdentifier::kind)
                .returns(
                        Map.of("project", "acme", "topic", "clicks"), ResourceIdentifier::identity);
    }

    @Test
    void countsConsecutiveRejectionsInInputOrder() throws Exception {
        // The service rejects every fifth record, and the last nine alternate with the serializer.
        builder.failedMessageHandler(failed::add)
                .maxConsecutiveRejections(8)
                .serializer(record -> text.serialize(record.equals("throw") ? null : record));
        cloud.pubSub()
                .requireOfMessages(
                        TOPIC, message -> !message.getData().toStringUtf8().matches(".*[05]"));
        writer().writeAndFlush(numbers(300));
        assertThat(failed).hasSize(60);

        assertThatThrownBy(() ->
                        writer().writeAndFlush(
                                        List.of(
                                                "0", "throw", "0", "throw", "0", "throw", "0",
                                                "throw", "0")))
                .hasMessageContaining("9 bad records in a row");
    }

    @Test
    void retainsConsecutiveRejectionsAcrossRestart() throws Exception {
        builder.failedMessageHandler(FailureHandler.logAndDrop());
        writer().write(Collections.nCopies(60, ""));

        try (WriterHarness<String> restored = harness.restoreFromCheckpoint(builder.build())) {
            restored.write(Collections.nCopies(40, ""));
            assertThatThrownBy(() -> restored.write(List.of("")))
                    .hasMessageContaining("101 bad records in a row");
        }
    }

    @Test
    void failsOnNetworkFailureOfSerializerInsteadOfDropping() {
        builder.failedMessageHandler(failed::add)
                .serializer(_ -> {
                    throw new IllegalStateException(new ConnectException("Connection refused"));
                });

        assertThatThrownBy(() -> writer().write(List.of("x")))
                .hasMessageContainingAll(TOPIC, "ConnectException");
        assertThat(failed).isEmpty();
    }

    @Test
    void doesNotCreateDeletedTopicBeforeOrAfterRestore() throws Exception {
        builder.stallTimeout(Duration.ofMillis(300));
        writer().write(List.of("x"));
        try (WriterHarness<String> restored = harness.restoreFromCheckpoint(builder.build());
                WriterHarness<String> withoutState =
                        new WriterHarness<>(builder.build(), OptionalLong.of(1))) {
            cloud.pubSub().deleteTopic(TOPIC);

            for (WriterHarness<String> writer : List.of(harness, restored, withoutState)) {
                assertThatThrownBy(() -> writer.writeAndFlush(List.of("y")))
                        .hasMessageContainingAll(TOPIC, "is not created again");
            }
        }
        assertThat(cloud.faults().calls("CreateTopic")).isZero();
    }

    @Test
    void createsTopicThatIsNewToRestoredJob() throws Exception {
        writer().write(List.of("x"));
        try (WriterHarness<String> renamed =
                        harness.restoreFromCheckpoint(
                                builder.topic(TopicDestination.of(FRESH)).build());
                WriterHarness<String> added =
                        new WriterHarness<>(
                                builder.topic(TopicDestination.of(FRESH + "-2"))
                                        .createDisposition(CreateDisposition.CREATE_IF_NEEDED)
                                        .build(),
                                OptionalLong.of(1))) {
            renamed.writeAndFlush(List.of("y"));
            added.writeAndFlush(List.of("z"));
        }

        assertThat(cloud.pubSub().publishedText(FRESH)).containsExactly("y");
        assertThat(cloud.pubSub().publishedText(FRESH + "-2")).containsExactly("z");
    }

    @Test
    void doesNotSuppressRestartsAfterFirstCheckpoint() throws Exception {
        builder.topic(TopicDestination.of(FRESH)).createDisposition(CreateDisposition.CREATE_NEVER);
        writer().writeAndFlush(List.of());

        assertThatThrownBy(() -> writer().writeAndFlush(List.of("x")))
                .isInstanceOf(MissingResourceException.class);
    }
}
