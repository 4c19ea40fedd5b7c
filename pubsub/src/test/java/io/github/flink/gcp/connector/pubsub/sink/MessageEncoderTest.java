package io.github.flink.gcp.connector.pubsub.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.pubsub.RandomMessages;
import io.github.flink.gcp.connector.pubsub.sink.serializer.MessageSchema;
import io.github.flink.gcp.connector.pubsub.sink.serializer.OutgoingMessage;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.junit.jupiter.api.Test;

class MessageEncoderTest {
    private final MessageEncoder encoder = new MessageEncoder(null);
    private final OutgoingMessage view = new OutgoingMessage();

    private PubsubMessage encode(PubSubSerializationSchema<String> schema, String record)
            throws IOException {
        view.clear();
        MessageSchema.of(schema).fill(record, view);
        WireBuffer request = new WireBuffer(encoder.measure(view, null));
        encoder.write(view, request);
        assertThat(request.room()).isZero();
        return PublishRequest.parseFrom(request.array()).getMessages(0);
    }

    private static PubSubSerializationSchema<String> text() {
        return PubSubSerializationSchema.payload(new SimpleStringSchema());
    }

    @Test
    void protobufReadsBackWhateverIsEncoded() throws IOException {
        Random random = new Random(1);
        for (int round = 0; round < 1000; round++) {
            PubsubMessage message = RandomMessages.next(random);

            assertThat(encode(record -> message, "")).isEqualTo(message);
        }
    }

    @Test
    void layersReplaceAttributesOfTheSameKeyAndLeaveNothingForTheNextRecord() throws IOException {
        PubSubSerializationSchema<String> layered =
                text().withAttributes(record -> Map.of("a", "1", "b", "1"))
                        .withOrderingKey(record -> "key")
                        .withAttributes(record -> Map.of("b", "2"));

        PubsubMessage message = encode(layered, "x");

        assertThat(message.getAttributesMap()).isEqualTo(Map.of("a", "1", "b", "2"));
        assertThat(message).isEqualTo(layered.serialize("x"));
        assertThat(encode(text(), "y")).isEqualTo(text().serialize("y"));
    }

    @Test
    void whatTheServiceAndItsClientsAddedIsNotPublishedAgain() throws IOException {
        PubsubMessage plain = text().serialize("x");
        PubsubMessage received =
                plain.toBuilder()
                        .setMessageId("1")
                        .putAttributes("googclient_deliveryattempt", "2")
                        .build();

        assertThat(encode(record -> received, "")).isEqualTo(plain);
    }

    @Test
    void limitsCountUtf8BytesNotCharacters() throws IOException {
        assertThat(
                        encode(text().withAttributes(r -> Map.of("k", r)), "é".repeat(512))
                                .getAttributesCount())
                .isOne();

        assertThatThrownBy(
                        () -> encode(text().withAttributes(r -> Map.of("k", r)), "é".repeat(513)))
                .hasMessage("attribute 'k' has 1026 bytes, and Pub/Sub allows 1024");
        assertThatThrownBy(
                        () -> encode(text().withAttributes(r -> Map.of(r, "v")), "é".repeat(129)))
                .hasMessageContaining("key has 258 bytes");
        assertThatThrownBy(() -> encode(text().withOrderingKey(r -> r), "é".repeat(513)))
                .hasMessageContaining("ordering key has 1026 bytes");
    }

    @Test
    void attributesCountTowardsTheSizeOfTheMessage() {
        String data = "x".repeat(MessageEncoder.MAX_MESSAGE_BYTES - 100);

        assertThatThrownBy(() ->
                        encode(text().withAttributes(r -> Map.of("k", "v".repeat(200))), data))
                .hasMessageStartingWith("the message has");
    }

    @Test
    void otherRulesAreCheckedBeforeSending() {
        Map<String, String> many =
                IntStream.range(0, 101).boxed().collect(Collectors.toMap(i -> "k" + i, i -> ""));
        Map.of(
                        "101 attributes", many,
                        "starts with 'goog'", Map.of("Google", "v"),
                        "has no key", Map.of("", "v"),
                        "'k' is null", Collections.singletonMap("k", (String) null),
                        "neither data nor an attribute", Map.<String, String>of())
                .forEach((error, attributes) ->
                        assertThatThrownBy(() -> encode(text().withAttributes(r -> attributes), ""))
                                .isInstanceOf(BadRecordException.class)
                                .hasMessageContaining(error));
    }
}
