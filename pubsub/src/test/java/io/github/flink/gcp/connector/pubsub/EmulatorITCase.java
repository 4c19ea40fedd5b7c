package io.github.flink.gcp.connector.pubsub;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.GrpcTransportChannel;
import com.google.api.gax.rpc.FixedTransportChannelProvider;
import com.google.cloud.pubsub.v1.SubscriptionAdminClient;
import com.google.cloud.pubsub.v1.SubscriptionAdminSettings;
import com.google.cloud.pubsub.v1.TopicAdminClient;
import com.google.cloud.pubsub.v1.TopicAdminSettings;
import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSink;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import io.github.flink.gcp.connector.pubsub.source.OrderingMode;
import io.github.flink.gcp.connector.pubsub.source.PubSubSource;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.testing.Jobs;
import io.github.flink.gcp.connector.testing.PubSubEmulator;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The basic examples against Google's emulator, with Google's client library at the other end. */
class EmulatorITCase {
    private static final String TOPIC = "projects/acme/topics/clicks";
    private static final String SUBSCRIPTION = "projects/acme/subscriptions/clicks-flink";

    @AutoClose private final Jobs jobs = new Jobs();
    private PubSubEmulator emulator;
    private ManagedChannel channel;
    private TopicAdminClient topics;
    private SubscriptionAdminClient subscriptions;

    @BeforeEach
    void start() throws IOException {
        emulator = new PubSubEmulator();
        channel = ManagedChannelBuilder.forTarget(emulator.endpoint()).usePlaintext().build();
        var channels = FixedTransportChannelProvider.create(GrpcTransportChannel.create(channel));
        topics =
                TopicAdminClient.create(
                        TopicAdminSettings.newBuilder()
                                .setTransportChannelProvider(channels)
                                .setCredentialsProvider(NoCredentialsProvider.create())
                                .build());
        subscriptions =
                SubscriptionAdminClient.create(
                        SubscriptionAdminSettings.newBuilder()
                                .setTransportChannelProvider(channels)
                                .setCredentialsProvider(NoCredentialsProvider.create())
                                .build());
        topics.createTopic(TOPIC);
        subscriptions.createSubscription(
                Subscription.newBuilder().setName(SUBSCRIPTION).setTopic(TOPIC).build());
    }

    @AfterEach
    void stop() {
        jobs.close();
        if (emulator != null) {
            channel.shutdownNow();
            emulator.close();
        }
    }

    private List<String> pull(int count) {
        List<String> texts = new ArrayList<>();
        while (texts.size() < count) {
            for (ReceivedMessage received :
                    subscriptions.pull(SUBSCRIPTION, 1000).getReceivedMessagesList()) {
                texts.add(received.getMessage().getData().toStringUtf8());
                subscriptions.acknowledge(SUBSCRIPTION, List.of(received.getAckId()));
            }
        }
        return texts;
    }

    private void publish(String text) {
        topics.publish(
                TOPIC,
                List.of(PubsubMessage.newBuilder().setData(ByteString.copyFromUtf8(text)).build()));
    }

    @Test
    void dataStream() throws Exception {
        Sink<String> sink =
                PubSubSink.<String>builder()
                        .topic(TopicDestination.of("acme", "clicks"))
                        .serializer(PubSubSerializationSchema.payload(new SimpleStringSchema()))
                        .emulatorEndpoint(emulator.endpoint())
                        .build();
        StreamExecutionEnvironment env = jobs.env();
        env.fromData("a", "ü").sinkTo(sink);
        env.execute();
        assertThat(pull(2)).containsExactlyInAnyOrder("a", "ü");

        publish("from Google's client");
        Source<String, ?, ?> source =
                PubSubSource.<String>builder()
                        .subscription(SubscriptionDestination.of("acme", "clicks-flink"))
                        .deserializer(PubSubDeserializationSchema.payload(new SimpleStringSchema()))
                        .emulatorEndpoint(emulator.endpoint())
                        .build();
        assertThat(
                        jobs.env()
                                .fromSource(source, WatermarkStrategy.noWatermarks(), "clicks")
                                .executeAndCollect(1))
                .containsExactly("from Google's client");
    }

    @Test
    void sql() throws Exception {
        String options =
                "'connector' = 'pubsub', 'project' = 'acme', 'format' = 'json', 'emulator-endpoint' = '"
                        + emulator.endpoint()
                        + "'";
        TableEnvironment tables =
                jobs.tables(
                        "CREATE TABLE clicks_out (page STRING, hits INT) WITH ('topic' = 'clicks', "
                                + options
                                + ")",
                        """
                        CREATE TABLE clicks_in (
                          page STRING,
                          hits INT,
                          published TIMESTAMP_LTZ(3) METADATA FROM 'publish-time' VIRTUAL,
                          WATERMARK FOR published AS published - INTERVAL '5' SECOND
                        ) WITH ('subscription' = 'clicks-flink', %s)\
                        """
                                .formatted(options));
        tables.executeSql("INSERT INTO clicks_out VALUES ('home', 1)").await();
        assertThat(pull(1)).containsExactly("{\"page\":\"home\",\"hits\":1}");

        publish("{\"page\":\"cart\",\"hits\":2}");
        assertThat(
                        jobs.select(
                                tables,
                                "SELECT page, hits, YEAR(published) > 2020 FROM clicks_in",
                                1))
                .containsExactly("+I[cart, 2, true]");
    }

    @Test
    void eachKeyKeepsItsOrderOnASubscriptionThatTheSourceCreates() throws Exception {
        OrderedRelay relay = new OrderedRelay(jobs, emulator.endpoint());
        relay.read(OrderingMode.PER_KEY);
        jobs.until(() ->
                Iterables.size(subscriptions.listSubscriptions("projects/acme").iterateAll()) == 2);

        relay.publish(0, 300);

        jobs.until(() -> relay.hasReached(300));
        assertThat(
                        subscriptions
                                .getSubscription("projects/acme/subscriptions/ordered")
                                .getEnableMessageOrdering())
                .isTrue();
    }

    @Test
    void aMissingTopicIsCreatedWithRetention() throws Exception {
        jobs.tables(
                        "CREATE TABLE t (x STRING) WITH ('connector' = 'pubsub', 'format' = 'raw', 'topic' = '%s-new', 'emulator-endpoint' = '%s')"
                                .formatted(TOPIC, emulator.endpoint()))
                .executeSql("INSERT INTO t VALUES ('x')")
                .await();

        assertThat(topics.getTopic(TOPIC + "-new").getMessageRetentionDuration().getSeconds())
                .isEqualTo(86_400);
    }
}
