package io.github.flink.gcp.connector.pubsub.deadletter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.failure.FailedElement;
import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.failure.FailureHandlerContext;
import io.github.flink.gcp.connector.base.failure.HandlerContext;
import io.github.flink.gcp.connector.base.sink.KnownDestinations;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSink;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSinkBuilder;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import io.github.flink.gcp.connector.testing.Stub;
import io.github.flink.gcp.connector.testing.WriterHarness;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Fault;
import io.github.flink.gcp.connector.testkit.pubsub.FakePubSub;
import io.grpc.Status;
import java.io.IOException;
import java.time.Instant;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(FakeGoogleCloudExtension.class)
class PubSubDeadLetterQueueTest {
    private static final String TOPIC = "projects/acme/topics/clicks";
    private static final String DEAD = "projects/acme/topics/dead";

    private FakePubSub pubSub;
    private PubSubSinkBuilder<String> sink;

    @BeforeEach
    void prepare(FakeGoogleCloud cloud) {
        pubSub = cloud.pubSub();
        pubSub.createTopic(TOPIC);
        pubSub.createTopic(DEAD);
        sink =
                PubSubSink.<String>builder()
                        .topic(TopicDestination.of(TOPIC))
                        .serializer(PubSubSerializationSchema.payload(new SimpleStringSchema()))
                        .emulatorEndpoint(cloud.endpoint())
                        .failedMessageHandler(
                                FailureHandler.sendToDeadLetterQueue(
                                        PubSubDeadLetterQueue.builder()
                                                .topic(TopicDestination.of(DEAD))
                                                .emulatorEndpoint(cloud.endpoint())
                                                .build()));
    }

    private List<PubsubMessage> lettersFor(List<String> records) throws Exception {
        try (WriterHarness<String> writer = new WriterHarness<>(sink.build())) {
            writer.writeAndFlush(records);
            return pubSub.published(DEAD);
        }
    }

    @Test
    void version1OfALetterKeepsItsForm() throws Exception {
        pubSub.requireOfMessages(TOPIC, message -> !message.getData().toStringUtf8().equals("bad"));

        PubsubMessage letter = Iterables.getOnlyElement(lettersFor(List.of("a", "bad", "b")));

        assertThat(HexFormat.of().formatHex(letter.getData().toByteArray()))
                .isEqualTo("0a03626164");
        assertThat(letter.getAttributesMap())
                .hasSize(12)
                .containsAllEntriesOf(
                        Map.of(
                                "dlq-version",
                                "1",
                                "dlq-connector",
                                "pubsub",
                                "dlq-destination",
                                TOPIC,
                                "dlq-format",
                                "protobuf",
                                "dlq-type",
                                "google.pubsub.v1.PubsubMessage",
                                "dlq-subtask",
                                "0",
                                "dlq-part",
                                "0",
                                "dlq-parts",
                                "1"))
                .containsKeys("dlq-id", "dlq-cause");
        assertThat(letter.getAttributesOrThrow("dlq-error")).contains("schema validation");
        assertThat(Instant.parse(letter.getAttributesOrThrow("dlq-timestamp"))).isInThePast();
    }

    @Test
    void aRecordTooLargeForPubSubIsKeptWholeInParts() throws Exception {
        String record = "0123456789".repeat(1_700_000);

        List<PubsubMessage> parts = lettersFor(List.of(record));

        assertThat(parts)
                .hasSize(3)
                .extracting(part -> part.getAttributesOrThrow("dlq-id"))
                .containsOnly(parts.get(0).getAttributesOrThrow("dlq-id"));
        ByteString joined =
                ByteString.copyFrom(
                        parts.stream()
                                .sorted(
                                        Comparator.comparing(
                                                part -> part.getAttributesOrThrow("dlq-part")))
                                .map(PubsubMessage::getData)
                                .toList());
        assertThat(PubsubMessage.parseFrom(joined).getData().toStringUtf8().equals(record))
                .isTrue();
    }

    @Test
    void anyErrorFitsAndAnyNumberOfRecordsInARow() throws Exception {
        sink.serializer(record -> {
            throw new IOException("\ud800" + "€".repeat(2000));
        });

        List<PubsubMessage> letters =
                lettersFor(IntStream.range(0, 300).mapToObj("ü"::repeat).toList());

        assertThat(letters)
                .hasSize(300)
                .allSatisfy(letter -> {
                    assertThat(letter.getAttributesOrThrow("dlq-format")).isEqualTo("text");
                    assertThat(letter.getAttributesOrThrow("dlq-cause")).endsWith("€");
                })
                .extracting(letter -> letter.getData().toStringUtf8())
                .contains("", "üü");
    }

    @Test
    @SuppressWarnings({"unchecked", "rawtypes"})
    void anyOtherRecordIsKeptInFlinksForm() throws Exception {
        FailureHandlerContext context =
                new HandlerContext(
                        0,
                        null,
                        () -> (TypeSerializer) LongSerializer.INSTANCE,
                        step -> {},
                        new KnownDestinations());
        FailedElement failed =
                Stub.answering(
                        FailedElement.class,
                        (method, given) ->
                                switch (method) {
                                    case "getElement" -> 258L;
                                    case "getPayloadBytes" -> null;
                                    default -> "text";
                                });

        PubsubMessage letter = new LetterFormat(context, null).write(failed).get(0);

        assertThat(letter.getData().toByteArray()).isEqualTo(Longs.toByteArray(258));
        assertThat(letter.getAttributesMap())
                .containsEntry("dlq-format", "flink")
                .containsEntry("dlq-type", "java.lang.Long");
    }

    @Test
    void aLetterIsRetriedInAJobWithoutCheckpoints(FakeGoogleCloud cloud) throws Exception {
        cloud.faults().next("Publish", 2, Fault.refuse(Status.UNAVAILABLE));
        try (WriterHarness<String> writer = new WriterHarness<>(sink.build())) {
            writer.write(List.of(""));

            await().pollInSameThread()
                    .untilAsserted(() -> {
                        writer.runMail();
                        assertThat(pubSub.published(DEAD)).hasSize(1);
                    });
        }
    }

    @Test
    void aTopicThatRefusesALetterFailsTheJob() {
        pubSub.requireOfMessages(DEAD, message -> false);

        assertThatThrownBy(() -> lettersFor(List.of("")))
                .hasMessageContaining(DEAD)
                .hasMessageContaining("must have no schema");
        assertThatThrownBy(() -> sink.topic(TopicDestination.of(DEAD)).build())
                .hasMessageContaining("its own dead-letter topic");
    }
}
