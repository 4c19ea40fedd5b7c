package io.github.flink.gcp.connector.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.gson.Gson;
import com.sun.net.httpserver.HttpServer;
import io.github.flink.gcp.connector.bigquery.TableDestination;
import io.github.flink.gcp.connector.bigquery.sink.BigQuerySink;
import io.github.flink.gcp.connector.bigquery.sink.serializer.JsonDocumentSerializationSchema;
import io.github.flink.gcp.connector.bigtable.Column;
import io.github.flink.gcp.connector.bigtable.sink.BigtableSink;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksDeliveryGuarantee;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksSink;
import io.github.flink.gcp.connector.cloudtasks.sink.QueueDestination;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.CloudTasksSerializationSchema;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSink;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import io.github.flink.gcp.connector.pubsub.source.PubSubSource;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.bigquery.FakeTable;
import io.github.flink.gcp.connector.testkit.bigtable.FakeBigtableTable;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.FileUtils;

/**
 * Sends a few records through Pub/Sub to Cloud Tasks, BigQuery and Bigtable, on an embedded Flink
 * and the fakes.
 */
final class Demo {
    private static final List<String> CLICKS =
            List.of("/home", "/search?q=flink", "/cart", "/checkout");
    private static final TopicDestination TOPIC = TopicDestination.of("acme", "clicks");
    private static final SubscriptionDestination SUBSCRIPTION =
            SubscriptionDestination.of("acme", "clicks-flink");
    private static final QueueDestination QUEUE =
            QueueDestination.of("acme", "europe-west1", "visits");

    private static final String TABLE = "acme.shop.clicks";

    private static final String PAGES = "projects/acme/instances/main/tables/pages";

    private Demo() {}

    static void main() throws Exception {
        run(System.out);
    }

    static void run(PrintStream out) throws Exception {
        BlockingQueue<String> calls = new LinkedBlockingQueue<>();
        HttpServer handler = startHandler(calls);
        Path checkpointDirectory = Files.createTempDirectory("checkpoints");
        try (FakeGoogleCloud cloud = FakeGoogleCloud.start()) {
            cloud.pubSub().createSubscription(SUBSCRIPTION.toString(), TOPIC.toString());
            cloud.cloudTasks().createQueue(QUEUE.toString());
            FakeTable table = cloud.bigQuery().createTable(TABLE, "page STRING, length INT64");
            FakeBigtableTable pages = cloud.bigtable().createTable(PAGES, "stats");
            cloud.cloudTasks()
                    .dispatchTo(URI.create("http://localhost:" + handler.getAddress().getPort()));

            out.printf(
                    "One job publishes %d clicks, reads them back, and writes each to three more services, all of them fakes.%n",
                    CLICKS.size());
            try (CloseableIterator<String> clicks =
                    pipeline(cloud.endpoint(), checkpointDirectory).executeAndCollect()) {
                List<String> read = Stream.generate(clicks::next).limit(CLICKS.size()).toList();
                List<String> handled = new ArrayList<>();
                while (handled.size() < CLICKS.size()) {
                    handled.add(requireNonNull(calls.poll(1, TimeUnit.MINUTES), "No call came"));
                }
                // Tasks are created after their checkpoint, at which the other sinks have flushed.
                out.println("What arrived where:");
                summarize(out, "Pub/Sub", "messages read", read);
                summarize(out, "Cloud Tasks", "calls handled", handled);
                summarize(out, "BigQuery", "rows", table.rows());
                summarize(out, "Bigtable", "rows", pages.column("stats", "length").entrySet());
            }
        } finally {
            handler.stop(0);
            FileUtils.deleteDirectoryQuietly(checkpointDirectory.toFile());
        }
    }

    private static void summarize(
            PrintStream out, String service, String what, Collection<?> arrived) {
        out.printf(
                "  %-11s  %d %-13s  such as %s%n",
                service,
                arrived.size(),
                what,
                arrived.stream().map(Object::toString).sorted().findFirst().orElse("none"));
    }

    private static DataStream<String> pipeline(String endpoint, Path checkpointDirectory) {
        Configuration config =
                Configuration.fromMap(
                        Map.of(
                                "rest.bind-address",
                                "localhost",
                                "execution.checkpointing.dir",
                                checkpointDirectory.toUri().toString(),
                                "execution.checkpointing.externalized-checkpoint-retention",
                                "RETAIN_ON_CANCELLATION"));
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.createLocalEnvironment(1, config);
        env.enableCheckpointing(200);
        SimpleStringSchema text = new SimpleStringSchema();

        env.fromData(CLICKS)
                .sinkTo(
                        PubSubSink.<String>builder()
                                .topic(TOPIC)
                                .serializer(PubSubSerializationSchema.payload(text))
                                .emulatorEndpoint(endpoint)
                                .build());
        DataStream<String> clicks =
                env.fromSource(
                        PubSubSource.<String>builder()
                                .subscription(SUBSCRIPTION)
                                .deserializer(PubSubDeserializationSchema.payload(text))
                                .emulatorEndpoint(endpoint)
                                .build(),
                        WatermarkStrategy.noWatermarks(),
                        "clicks");
        clicks.sinkTo(
                CloudTasksSink.<String>builder()
                        .queue(QUEUE)
                        .serializer(
                                CloudTasksSerializationSchema.httpTarget(
                                                "https://shop.example/visits")
                                        .withBody(text))
                        .deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE)
                        .emulatorEndpoint(endpoint)
                        .build());
        clicks.sinkTo(
                BigQuerySink.<String>builder()
                        .table(TableDestination.of(TABLE))
                        .serializer(
                                JsonDocumentSerializationSchema.of()
                                        .<String>from(page ->
                                                new Gson()
                                                        .toJson(
                                                                Map.of(
                                                                        "page",
                                                                        page,
                                                                        "length",
                                                                        page.length()))))
                        .emulatorEndpoint(endpoint)
                        .build());
        Column length = Column.of("stats", "length");
        clicks.sinkTo(
                BigtableSink.<String>builder()
                        .table(io.github.flink.gcp.connector.bigtable.TableDestination.of(PAGES))
                        .serializer((page, row) ->
                                row.key(page).setCell(length, Integer.toString(page.length())))
                        .emulatorEndpoint(endpoint)
                        .build());
        return clicks;
    }

    private static HttpServer startHandler(BlockingQueue<String> calls) throws IOException {
        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext(
                "/",
                call -> {
                    String body = new String(call.getRequestBody().readAllBytes(), UTF_8);
                    call.sendResponseHeaders(204, -1);
                    call.close();
                    calls.add(
                            call.getRequestMethod()
                                    + " "
                                    + call.getRequestURI()
                                    + " with body "
                                    + body);
                });
        server.start();
        return server;
    }
}
