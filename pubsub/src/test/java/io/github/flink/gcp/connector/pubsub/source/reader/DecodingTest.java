package io.github.flink.gcp.connector.pubsub.source.reader;

import static io.github.flink.gcp.connector.pubsub.source.reader.ReaderFixture.SUBSCRIPTION;
import static io.github.flink.gcp.connector.pubsub.source.reader.ReaderFixture.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.base.Throwables;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.pubsub.RandomMessages;
import io.github.flink.gcp.connector.pubsub.source.DeserializationFailurePolicy;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.testing.CapturedLog;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.github.flink.gcp.connector.testkit.pubsub.FakePubSub;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.formats.json.JsonDeserializationSchema;
import org.junit.jupiter.api.Test;

class DecodingTest extends ReaderTest {
    private static final class Numbers extends SimpleStringSchema {
        private static final long serialVersionUID = 1L;

        @Override
        public String deserialize(byte[] data) {
            return Integer.valueOf(super.deserialize(data)).toString();
        }
    }

    private void start(DeserializationFailurePolicy policy) throws IOException {
        test.settings.set(PubSubSourceOptions.FAILURE_POLICY, policy);
        test.schema = PubSubDeserializationSchema.payload(new Numbers());
        test.cloud.pubSub().publish(TOPIC, "1", "hunter2", "3");
        test.start();
    }

    @Test
    void theViewReadsWhatProtobufWrote() throws IOException {
        Random random = new Random(1);
        IncomingMessage view = new IncomingMessage();
        for (int round = 0; round < 1000; round++) {
            Instant time = Instant.ofEpochSecond(random.nextInt(), random.nextInt(1_000_000_000));
            PubsubMessage message =
                    RandomMessages.next(random).toBuilder()
                            .setMessageId("" + round)
                            .setPublishTime(Rpc.timestamp(time))
                            .build();
            ReceivedMessage received =
                    ReceivedMessage.newBuilder()
                            .setAckId("a")
                            .setMessage(message)
                            .setDeliveryAttempt(round % 3)
                            .build();
            byte[] response =
                    StreamingPullResponse.newBuilder()
                            .addReceivedMessages(received)
                            .build()
                            .toByteArray();

            new Delivery(new ByteArrayInputStream(response), null).next(view);

            Map<String, String> attributes = new HashMap<>();
            view.forEachAttribute(attributes::put);
            assertThat(attributes).isEqualTo(message.getAttributesMap());
            assertThat(ByteString.copyFrom(view.data())).isEqualTo(message.getData());
            assertThat(view.orderingKey()).isEqualTo(message.getOrderingKey());
            assertThat(view.messageId()).isEqualTo(message.getMessageId());
            assertThat(view.publishMillis()).isEqualTo(time.toEpochMilli());
            assertThat(view.deliveryAttempt()).isEqualTo(round % 3);
            assertThat(view.toProto()).isEqualTo(message);
        }
    }

    @Test
    void failNamesTheMessageAndAcknowledgesNothing() throws Exception {
        start(DeserializationFailurePolicy.FAIL);

        assertThatThrownBy(() -> test.read(2))
                .hasMessageContainingAll(
                        "message 2 of " + SUBSCRIPTION, "deserializationFailurePolicy(...)");
        test.close();
        assertThat(subscription.unacked()).isEqualTo(3);
    }

    @Test
    void theFailureOfAFlinkFormatQuotesNoPayload() throws Exception {
        test.schema =
                PubSubDeserializationSchema.payload(new JsonDeserializationSchema<>(String.class));
        test.cloud.pubSub().publish(TOPIC, "hunter2");
        test.schema.open(null);
        test.start();

        assertThat(Throwables.getStackTraceAsString(catchThrowable(() -> test.read(1))))
                .contains("JsonParseException")
                .doesNotContain("hunter2");
    }

    @Test
    void dropAcknowledgesOnlyWithTheCheckpointAndLogsNoPayload() throws Exception {
        try (CapturedLog log = new CapturedLog()) {
            start(DeserializationFailurePolicy.DROP);
            test.read(2);
            test.until(() -> subscription.unconfirmed() == 0);

            assertThat(log.with("Dropped message 2"))
                    .singleElement()
                    .asString()
                    .doesNotContain("hunter2");
        }
        assertThat(subscription.acked()).isZero();
        test.checkpoint(1);
        test.until(() -> subscription.acked() == 3);
        assertThat(test.metrics.value("messagesDropped")).isOne();
    }

    @Test
    void aDownstreamFailureIsNeverDroppedAsABadMessage() throws Exception {
        RuntimeException downstream = new IllegalStateException("downstream");
        test.downstream =
                record -> {
                    throw downstream;
                };
        start(DeserializationFailurePolicy.DROP);

        assertThatThrownBy(() -> test.read(1)).isSameAs(downstream);
    }

    private FakePubSub addDeadLetterPolicy() {
        FakePubSub pubSub = test.cloud.pubSub();
        pubSub.createTopic(TOPIC + "-dead");
        pubSub.deleteSubscription(SUBSCRIPTION);
        pubSub.createSubscription(
                Subscription.newBuilder()
                        .setName(SUBSCRIPTION)
                        .setTopic(TOPIC)
                        .setDeadLetterPolicy(
                                DeadLetterPolicy.newBuilder().setDeadLetterTopic(TOPIC + "-dead"))
                        .build());
        return pubSub;
    }

    @Test
    void manyNacksShareTheirCallsSoThatNoRenewalWaitsBehindThem() throws Exception {
        FakePubSub pubSub = addDeadLetterPolicy();
        IntStream.range(0, 500).forEach(i -> pubSub.publish(TOPIC, "hunter2"));
        start(DeserializationFailurePolicy.NACK);

        test.until(() -> test.poll() == 2 && pubSub.published(TOPIC + "-dead").size() == 501);
        assertThat(faults.calls("ModifyAckDeadline")).isLessThan(1000);
    }

    @Test
    void nackHandsTheMessageBackUntilTheDeadLetterTopicHasIt() throws Exception {
        FakePubSub pubSub = addDeadLetterPolicy();
        start(DeserializationFailurePolicy.NACK);

        test.until(() -> test.poll() == 2 && !pubSub.published(TOPIC + "-dead").isEmpty());
        test.checkpoint(1);

        test.until(() -> test.metrics.value("pendingAcks") == 0);
        assertThat(test.metrics.value("messagesAcked")).isEqualTo(2);
        assertThat(pubSub.publishedText(TOPIC + "-dead")).containsExactly("hunter2");
    }

    @Test
    void nackWithoutADeadLetterPolicyFailsInsteadOfLooping() throws Exception {
        start(DeserializationFailurePolicy.NACK);

        assertThatThrownBy(() -> test.read(3)).hasMessageContaining("no dead-letter policy");
    }
}
