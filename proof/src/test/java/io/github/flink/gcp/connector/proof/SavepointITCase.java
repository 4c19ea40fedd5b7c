package io.github.flink.gcp.connector.proof;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.bigtable.admin.v2.ColumnFamily;
import com.google.bigtable.admin.v2.Table;
import com.google.common.io.Resources;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksDeliveryGuarantee;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksSink;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksStagedOptions;
import io.github.flink.gcp.connector.cloudtasks.sink.QueueDestination;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.CloudTasksSerializationSchema;
import io.github.flink.gcp.connector.pubsub.source.Deduplication;
import io.github.flink.gcp.connector.pubsub.source.PubSubSource;
import io.github.flink.gcp.connector.pubsub.source.PubSubStartPosition;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.testing.Jobs;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Fault;
import io.github.flink.gcp.connector.testkit.bigquery.FakeTable;
import io.github.flink.gcp.connector.testkit.bigtable.FakeBigtableTable;
import io.github.flink.gcp.connector.testkit.cloudtasks.FakeQueue;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A stored savepoint of every stateful connector, which each later version must restore. The fakes
 * forget everything, so the job first runs to the same point again. Then the stored savepoint takes
 * the place of the new one. {@code -Dsavepoint.write=FOLDER} keeps the new one, for a new format.
 */
@ExtendWith(FakeGoogleCloudExtension.class)
class SavepointITCase {
    private static final String TOPIC = "projects/acme/topics/clicks";
    private static final String SUBSCRIPTION = "projects/acme/subscriptions/reader";
    private static final String QUEUE = "projects/acme/locations/europe-west1/queues/billing";
    private static final List<String> READ = new CopyOnWriteArrayList<>();

    @AutoClose
    private final Jobs jobs =
            new Jobs()
                    .with("parallelism.default", "1")
                    .with("execution.checkpointing.interval", "1 h")
                    .with("execution.checkpointing.min-pause", "1 h");

    private static DataStream<String> noted(DataStream<String> records, String source) {
        return records.map(
                        (MapFunction<String, String>)
                                text -> {
                                    READ.add(source + " " + text);
                                    return text;
                                },
                        Types.STRING)
                .uid(source + "-noted");
    }

    private JobClient start(String endpoint) throws Exception {
        StreamExecutionEnvironment env = jobs.env();
        Map.of(
                        "table",
                        SourceSuiteITCase.bigQuerySource(endpoint),
                        "scan",
                        SourceSuiteITCase.scan(endpoint),
                        "change",
                        SourceSuiteITCase.changeStream(endpoint))
                .forEach((name, source) ->
                        noted(
                                env.fromSource(source, WatermarkStrategy.noWatermarks(), name)
                                        .uid(name),
                                name));
        PubSubSource<String> messages =
                PubSubSource.<String>builder()
                        .subscription(SubscriptionDestination.of(SUBSCRIPTION))
                        .startPosition(PubSubStartPosition.earliestRetained())
                        .deserializer(PubSubDeserializationSchema.payload(new SimpleStringSchema()))
                        .emulatorEndpoint(endpoint)
                        .build();
        DataStream<String> texts =
                noted(
                        Deduplication.byAttribute("id")
                                .fromSource(
                                        env, messages, WatermarkStrategy.noWatermarks(), "message"),
                        "message");
        texts.sinkTo(SinkSuiteITCase.bigQuerySink(endpoint, true)).uid("rows");
        texts.sinkTo(
                        CloudTasksSink.<String>builder()
                                .queue(QueueDestination.of(QUEUE))
                                .serializer(
                                        CloudTasksSerializationSchema.httpTarget(
                                                        "https://shop.example")
                                                .withBody(new SimpleStringSchema()))
                                .taskIdExtractor(text -> text)
                                .deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE)
                                .stagedOptions(
                                        CloudTasksStagedOptions.builder()
                                                .expiredEnvelopePolicy(
                                                        CloudTasksStagedOptions
                                                                .ExpiredEnvelopePolicy
                                                                .CREATE_ANYWAY)
                                                .build())
                                .emulatorEndpoint(endpoint)
                                .build())
                .uid("tasks");
        return jobs.start(env);
    }

    private static void publish(FakeGoogleCloud cloud, String text) {
        cloud.pubSub()
                .publish(
                        TOPIC,
                        PubsubMessage.newBuilder()
                                .setData(ByteString.copyFromUtf8(text))
                                .putAttributes("id", text)
                                .build());
    }

    @ParameterizedTest
    @ValueSource(strings = "version-1")
    void everyConnectorGoesOnWhereItWas(
            String savepoint, FakeGoogleCloud cloud, @TempDir Path folder) throws Exception {
        READ.clear();
        cloud.pubSub().createSubscription(SUBSCRIPTION, TOPIC);
        FakeQueue queue = cloud.cloudTasks().createQueue(QUEUE);
        FakeTable table =
                cloud.bigQuery()
                        .createTable("acme.shop.texts", "text STRING")
                        .insert("a")
                        .insert("b");
        cloud.bigQuery().faults().divideReads(1, 1);
        Table.Builder definition =
                Table.newBuilder()
                        .setName("projects/acme/instances/main/tables/users")
                        .putColumnFamilies("cf", ColumnFamily.getDefaultInstance());
        // The stored position of the change stream must never expire.
        definition
                .getChangeStreamConfigBuilder()
                .getRetentionPeriodBuilder()
                .setSeconds(Duration.ofDays(36_500).toSeconds());
        FakeBigtableTable users = cloud.bigtable().createTable(definition.build());
        users.divideAt("b");
        List.of("a", "b").forEach(key -> users.put(key, "cf", "q", ""));
        publish(cloud, "old");
        // Both scans call a method of this name, and each gets through one of its two splits.

        cloud.faults().always("ReadRows", Fault.stall());
        JobClient first = start(cloud.endpoint());
        jobs.until(() -> cloud.faults().calls("ReadRows") == 2);
        synchronized (cloud.faults()) {
            cloud.faults().clear();
            cloud.faults().always("ReadRows", Fault.stall());
        }
        jobs.until(() -> READ.size() == 5 && cloud.faults().calls("ReadRows") == 4);
        jobs.stopToResume(first, Path.of(System.getProperty("savepoint.write", folder.toString())));
        long flushes = cloud.faults().calls("FlushRows");

        cloud.faults().clear();
        publish(cloud, "old");
        publish(cloud, "new");
        jobs.with(
                "execution.state-recovery.path",
                Resources.getResource("savepoints/" + savepoint).toString());
        JobClient second = start(cloud.endpoint());
        jobs.until(() -> READ.containsAll(List.of("table b", "scan b", "message new")));
        users.put("c", "cf", "q", "");
        jobs.until(() -> READ.contains("change c"));

        assertThat(READ)
                .containsExactlyInAnyOrder(
                        "table a",
                        "table b",
                        "scan a",
                        "scan b",
                        "change a",
                        "change b",
                        "change c",
                        "message old",
                        "message new");
        assertThat(cloud.faults().calls("Seek")).isOne();
        assertThat(cloud.faults().calls("FlushRows")).isGreaterThan(flushes);
        assertThat(queue.duplicates()).isOne();
        jobs.stopToResume(second, folder);
        assertThat(queue.createdBodies()).containsExactly("old", "new");
        assertThat(table.column("text")).containsExactly("a", "b", "old", "new");
    }
}
