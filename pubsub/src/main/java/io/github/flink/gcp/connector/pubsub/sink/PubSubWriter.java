package io.github.flink.gcp.connector.pubsub.sink;

import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.sink.Destinations;
import io.github.flink.gcp.connector.base.sink.EngineWriter;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.base.sink.WriterSetup;
import io.github.flink.gcp.connector.pubsub.PubSubMetric;
import io.github.flink.gcp.connector.pubsub.sink.serializer.MessageSchema;
import io.github.flink.gcp.connector.pubsub.sink.serializer.OutgoingMessage;
import io.github.flink.gcp.connector.transport.Connection;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** Encodes each record straight into the Publish request that carries it. */
final class PubSubWriter<T> extends EngineWriter<T, TopicDestination, FailedMessage> {
    private final MessageSchema<? super T> schema;
    private final Destinations<T, TopicDestination> topics;

    private final OutgoingMessage message = new OutgoingMessage();
    private final MessageEncoder encoder;
    private final @Nullable MetricGroup destinationMetrics;
    private final Map<TopicDestination, Counter[]> counters = new HashMap<>();

    PubSubWriter(PubSubSink<T> sink, WriterSetup setup, Connection connection) throws IOException {
        super(
                setup,
                SinkOptions.limits(sink.settings),
                sink.handler,
                connection,
                new PublishProtocol(connection, sink.settings, setup.knownDestinations()),
                PubSubMetric.IN_FLIGHT_MESSAGES);
        this.schema = MessageSchema.of(sink.serializer);
        this.topics = sink.topics;
        this.encoder = new MessageEncoder(AttributeStamps.of(sink.settings));
        this.destinationMetrics =
                sink.settings.require(PubSubSinkOptions.PER_DESTINATION_METRICS)
                        ? setup.context().metricGroup()
                        : null;
    }

    @Override
    public void write(T element, Context context) throws IOException, InterruptedException {
        message.clear();
        try {
            if (!schema.fill(element, message)) {
                skip();
                return;
            }
        } catch (IOException | RuntimeException e) {
            refuse(element, context, null, e);
            return;
        }
        TopicDestination topic;
        int size;
        try {
            size = encoder.measure(message, context);
            topic = topics.of(element, context);
        } catch (BadRecordException e) {
            refuse(element, context, message.toProto().toByteArray(), e);
            return;
        }
        encoder.write(message, claim(topic, message.orderingKey(), size));
        commit();
    }

    private void refuse(T element, Context context, byte @Nullable [] bytes, Exception error)
            throws IOException {
        TopicDestination topic = topics.ifValid(element, context);
        unencodable(
                new FailedMessage(
                        topic, bytes, element, BadRecordException.describe(error), error));
    }

    @Override
    protected FailedMessage rejected(
            TopicDestination topic, byte[] record, String error, Throwable cause) {
        return new FailedMessage(topic, record, null, error, cause);
    }

    @Override
    protected void accepted(TopicDestination topic, int records, int bytes) {
        MetricGroup all = destinationMetrics;
        if (all != null) {
            Counter[] sent =
                    counters.computeIfAbsent(
                            topic,
                            unused -> {
                                MetricGroup group = all.addGroup("destination", topic.toString());
                                return new Counter[] {
                                    PubSubMetric.NUM_RECORDS_SEND.counter(group),
                                    PubSubMetric.NUM_BYTES_SEND.counter(group)
                                };
                            });
            sent[0].inc(records);
            sent[1].inc(bytes);
        }
    }
}
