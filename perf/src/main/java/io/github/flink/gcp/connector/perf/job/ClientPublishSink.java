package io.github.flink.gcp.connector.perf.job;

import com.google.api.gax.batching.BatchingSettings;
import com.google.api.gax.core.ExecutorProvider;
import com.google.api.gax.core.FixedExecutorProvider;
import com.google.api.gax.rpc.FixedTransportChannelProvider;
import com.google.api.gax.rpc.TransportChannelProvider;
import com.google.cloud.pubsub.v1.Publisher;
import com.google.protobuf.UnsafeByteOperations;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.perf.Scenario;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.table.data.RowData;

/** The baseline for publishing: Google's Publisher. */
record ClientPublishSink<T>(
        ClientSettings settings, Scenario scenario, SerializationSchema<T> schema)
        implements Sink<T> {
    private static final long MOST_BYTES_IN_FLIGHT = 400 << 20;

    /**
     * Returns a publisher for each of the first topics. Several share their channels and threads.
     */
    static List<Publisher> publishers(
            ClientSettings settings, int topics, long batch, boolean ordered) throws IOException {
        TransportChannelProvider channels =
                topics == 1
                        ? settings.channels()
                        : FixedTransportChannelProvider.create(
                                settings.channels().withHeaders(Map.of()).getTransportChannel());
        ExecutorProvider threads = FixedExecutorProvider.create(settings.threads().getExecutor());
        List<Publisher> publishers = new ArrayList<>();
        for (TopicDestination topic : PubSubWorkload.TOPICS.subList(0, topics)) {
            publishers.add(
                    builder(topic, batch, ordered)
                            .setEndpoint(settings.endpoint())
                            .setChannelProvider(channels)
                            .setCredentialsProvider(settings.credentials())
                            .setExecutorProvider(threads)
                            .build());
        }
        return publishers;
    }

    private static Publisher.Builder builder(TopicDestination topic, long batch, boolean ordered) {
        return Publisher.newBuilder(topic.toString())
                .setEnableMessageOrdering(ordered)
                .setBatchingSettings(
                        BatchingSettings.newBuilder()
                                .setElementCountThreshold(batch)
                                .setRequestByteThreshold(2L << 20)
                                .setDelayThresholdDuration(Duration.ofMillis(50))
                                .build());
    }

    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
        Payloads.open(schema, context);
        boolean labelled = scenario.has(Scenario.Trait.ATTRIBUTES);
        boolean ordered = scenario.has(Scenario.Trait.ORDERING_KEYS);
        boolean stamped = scenario.has(Scenario.Trait.DEDUPLICATED);
        String idPrefix = UUID.randomUUID().toString().substring(0, 24);
        boolean changelog = scenario.has(Scenario.Trait.CHANGELOG);
        boolean manyKeys = scenario.has(Scenario.Trait.MANY_KEYS);
        List<Publisher> publishers =
                publishers(
                        settings,
                        scenario.has(Scenario.Trait.MANY_DESTINATIONS)
                                ? PubSubWorkload.TOPICS.size()
                                : 1,
                        settings.get("batch"),
                        ordered);
        FutureWindow window =
                new FutureWindow(
                        (int)
                                Math.min(
                                        settings.get("window"),
                                        MOST_BYTES_IN_FLIGHT / scenario.bytes()));
        return new SinkWriter<>() {
            private long count;

            @Override
            public void write(T element, Context unused) throws IOException, InterruptedException {
                PubsubMessage.Builder message =
                        PubsubMessage.newBuilder()
                                .setData(
                                        UnsafeByteOperations.unsafeWrap(schema.serialize(element)));
                if (labelled) {
                    message.putAllAttributes(Payloads.attributes(element));
                }
                if (stamped) {
                    message.putAttributes("id", idPrefix + count++);
                }
                if (changelog) {
                    message.setOrderingKey(Payloads.getChangeKey(scenario, (RowData) element));
                } else if (ordered) {
                    message.setOrderingKey(
                            manyKeys ? Payloads.nextOfManyKeys() : Payloads.orderingKey(element));
                }
                Publisher publisher =
                        publishers.get(
                                publishers.size() == 1 ? 0 : Payloads.nextOf(publishers.size()));
                window.add(publisher.publish(message.build()));
            }

            @Override
            public void flush(boolean endOfInput) throws IOException, InterruptedException {
                publishers.forEach(Publisher::publishAllOutstanding);
                window.drain();
            }

            @Override
            public void close() {
                publishers.forEach(Publisher::shutdown);
            }
        };
    }
}
