package io.github.flink.gcp.connector.pubsub.source.reader;

import static io.github.flink.gcp.connector.pubsub.source.reader.ReaderFixture.SUBSCRIPTION;
import static io.github.flink.gcp.connector.pubsub.source.reader.ReaderFixture.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import io.github.flink.gcp.connector.pubsub.source.DeserializationFailurePolicy;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.SourceDefinition;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.deduplication.IdentifyingDecoder;
import io.github.flink.gcp.connector.pubsub.source.enumerator.ReaderState;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.testing.RecordedMetrics;
import io.github.flink.gcp.connector.testing.Stub;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.Test;

/** What the policy {@code drop} may and may not acknowledge. */
class BadMessageTest extends ReaderTest {
    private interface Decoding {
        void decode(String text, Collector<String> out) throws IOException;
    }

    /** Wraps every throwable, as Flink's JSON formats do. */
    private static final class WrappingSchema extends SimpleStringSchema {
        private static final long serialVersionUID = 1L;
        private final transient Decoding decoding;

        WrappingSchema(Decoding decoding) {
            this.decoding = decoding;
        }

        @Override
        public void deserialize(byte[] payload, Collector<String> out) throws IOException {
            try {
                decoding.decode(deserialize(payload), out);
            } catch (Throwable e) {
                throw new IOException("Failed to deserialize", e);
            }
        }
    }

    private static void emitNumbers(String text, Collector<String> out) {
        Splitter.on(',')
                .split(text)
                .forEach(number -> out.collect(Integer.valueOf(number).toString()));
    }

    private void start(Decoding decoding, String... payloads) throws IOException {
        test.settings.set(PubSubSourceOptions.FAILURE_POLICY, DeserializationFailurePolicy.DROP);
        test.schema = PubSubDeserializationSchema.payload(new WrappingSchema(decoding));
        test.cloud.pubSub().publish(TOPIC, payloads);
        test.start();
    }

    @Test
    void emitsNoRecordOfPartlyBadMessage() throws Exception {
        start(BadMessageTest::emitNumbers, "21,x,23", "24,25");
        test.read(2);

        assertThat(test.records).containsExactly("24", "25");
    }

    @Test
    void failsOnDownstreamErrorThatSchemaWouldWrap() throws Exception {
        StackOverflowError overflow = new StackOverflowError();
        test.downstream =
                _ -> {
                    throw overflow;
                };
        start(BadMessageTest::emitNumbers, "1");

        assertThatThrownBy(() ->
                        test.until(() -> test.poll() + test.metrics.value("messagesDropped") > 0))
                .isSameAs(overflow);
    }

    @Test
    void failsOnWrappedOutOfMemoryError() throws Exception {
        start(
                (_, _) -> {
                    throw new OutOfMemoryError();
                },
                "1");

        assertThatThrownBy(() ->
                        test.until(() -> test.poll() + test.metrics.value("messagesDropped") > 0))
                .hasMessageContainingAll("message 1 of " + SUBSCRIPTION, "OutOfMemoryError");
    }

    @Test
    void skipsAndCountsMessageThatGivesNullOrNothing() throws Exception {
        start(
                (text, out) -> {
                    if (!text.equals("nothing")) {
                        out.collect(text.equals("null") ? null : text);
                    }
                },
                "null",
                "nothing",
                "1");
        test.read(1);

        assertThat(test.records).containsExactly("1");
        assertThat(test.metrics.value("recordsSkipped")).isEqualTo(2);
    }

    @Test
    void limitsConsecutiveBadMessagesAcrossRestart() throws Exception {
        start(
                BadMessageTest::emitNumbers,
                Stream.of(Collections.nCopies(100, "x"), List.of("1"), Collections.nCopies(60, "x"))
                        .flatMap(List::stream)
                        .toArray(String[]::new));
        test.until(() -> test.poll() == 1 && test.metrics.value("messagesDropped") == 160);

        test.restart(test.checkpoint(1), 0);
        test.cloud.pubSub().publish(TOPIC, Collections.nCopies(41, "x").toArray(String[]::new));

        assertThatThrownBy(() ->
                        test.until(() -> test.poll() + test.metrics.value("messagesDropped") == 41))
                .hasMessageContainingAll(
                        "101 bad records in a row", "maxConsecutiveRejections(...)");
        assertThat(test.outputs).doesNotContain(ReaderState.EMPTY.splitId());
    }

    @Test
    void rejectsTimestampAttributeInEpochSeconds() throws Exception {
        test.settings.set(PubSubSourceOptions.TIMESTAMP_ATTRIBUTE, "time");
        test.publish("1", message -> message.putAttributes("time", "1799402400"));
        test.publish("2", message -> message.putAttributes("time", "1799402400000"));
        start(BadMessageTest::emitNumbers);
        test.read(1);

        assertThat(test.records).containsExactly("2");
    }

    @Test
    @SuppressWarnings("unchecked")
    void emitsEachValueOfRecordThatSchemaReuses() throws Exception {
        PubSubDeserializationSchema<StringBuilder> reusing =
                new PubSubDeserializationSchema<>() {
                    @Override
                    public void deserialize(
                            PubsubMessage message,
                            SubscriptionDestination subscription,
                            Collector<StringBuilder> out) {
                        StringBuilder record = new StringBuilder(" ");
                        for (char digit : message.getData().toStringUtf8().toCharArray()) {
                            record.setCharAt(0, digit);
                            out.collect(record);
                        }
                    }

                    @Override
                    public TypeInformation<StringBuilder> getProducedType() {
                        return Types.GENERIC(StringBuilder.class);
                    }
                };
        test.start();
        SourceDefinition source = new SourceDefinition(test.settings, List.of(), null);
        ReaderMetrics metrics =
                new ReaderMetrics(new RecordedMetrics(0).group(SourceReaderMetricGroup.class));
        byte[] received =
                ReceivedMessage.newBuilder()
                        .setMessage(
                                PubsubMessage.newBuilder()
                                        .setMessageId("1")
                                        .setData(ByteString.copyFromUtf8("123")))
                        .build()
                        .toByteArray();
        IncomingMessage message = new IncomingMessage();
        message.wrap(received, 0, received.length);
        List<String> emitted = new ArrayList<>();
        Set<Long> ids = new HashSet<>();

        new MessageEmitter<>(
                        new IdentifyingDecoder<>(reusing, test.settings, false),
                        test.settings,
                        new BadMessageHandler(source, null, metrics),
                        metrics)
                .emit(
                        message,
                        SubscriptionDestination.of(SUBSCRIPTION),
                        Stub.answering(
                                SourceOutput.class,
                                (_, arguments) -> {
                                    Tuple4<?, ?, ?, ?> record = (Tuple4<?, ?, ?, ?>) arguments[0];
                                    return emitted.add(record.f3.toString())
                                            && ids.add((Long) record.f2);
                                }));

        assertThat(emitted).containsExactly("1", "2", "3");
        assertThat(ids).hasSize(3);
    }
}
