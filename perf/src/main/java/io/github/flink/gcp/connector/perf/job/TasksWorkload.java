package io.github.flink.gcp.connector.perf.job;

import static java.util.Objects.requireNonNull;

import com.google.api.gax.core.NoCredentialsProvider;
import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.CloudTasksSettings;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.UnsafeByteOperations;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksDeliveryGuarantee;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksSink;
import io.github.flink.gcp.connector.cloudtasks.sink.QueueDestination;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.CloudTasksSerializationSchema;
import io.github.flink.gcp.connector.perf.Scenario;
import java.io.IOException;
import java.net.URL;
import java.util.Map;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * Creating tasks. The client library has no exactly-once, and creates unnamed tasks in that row
 * too.
 */
record TasksWorkload(Scenario scenario, String endpoint, @Nullable ClientSettings client)
        implements Workload {
    private static final QueueDestination QUEUE =
            QueueDestination.of("acme", "europe-west1", "billing");
    private static final String URL = "https://billing.example/invoices";

    @Override
    public void addTo(StreamExecutionEnvironment env) {
        Workload.texts(env, scenario)
                .sinkTo(
                        client == null
                                ? sink()
                                : new ClientSink<>(client, new SimpleStringSchema()));
    }

    private Sink<String> sink() {
        return CloudTasksSink.<String>builder()
                .queue(QUEUE)
                .serializer(
                        CloudTasksSerializationSchema.httpTarget(URL)
                                .withBody(new SimpleStringSchema())
                                .withHeaders(Map.of("Content-Type", "application/json")))
                .deliveryGuarantee(
                        scenario.has(Scenario.Trait.EXACTLY_ONCE)
                                ? CloudTasksDeliveryGuarantee.EXACTLY_ONCE
                                : CloudTasksDeliveryGuarantee.AT_LEAST_ONCE)
                .emulatorEndpoint(endpoint)
                .build();
    }

    @Override
    public String tableOptions() {
        return "'connector' = 'cloud-tasks', 'format' = 'json', 'queue' = '%s', 'http.url' = '%s'"
                        .formatted(QUEUE, URL)
                + guaranteeOption();
    }

    @Override
    public Sink<RowData> clientSink(SerializationSchema<RowData> json) {
        return new ClientSink<>(requireNonNull(client), json);
    }

    /** The baseline: Google's CloudTasksClient on a pool of channels. */
    private record ClientSink<T>(ClientSettings settings, SerializationSchema<T> schema)
            implements Sink<T> {
        @Override
        public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
            Payloads.open(schema, context);
            CloudTasksClient tasks =
                    CloudTasksClient.create(
                            CloudTasksSettings.newBuilder()
                                    .setEndpoint(settings.endpoint())
                                    .setTransportChannelProvider(settings.channels())
                                    .setCredentialsProvider(NoCredentialsProvider.create())
                                    .build());
            HttpRequest template =
                    HttpRequest.newBuilder()
                            .setUrl(URL)
                            .setHttpMethod(HttpMethod.POST)
                            .putHeaders("Content-Type", "application/json")
                            .build();
            FutureWindow window = new FutureWindow(settings.get("window"));
            return new SinkWriter<>() {
                @Override
                public void write(T element, Context unused)
                        throws IOException, InterruptedException {
                    Task.Builder task =
                            Task.newBuilder()
                                    .setHttpRequest(
                                            template.toBuilder()
                                                    .setBody(
                                                            UnsafeByteOperations.unsafeWrap(
                                                                    schema.serialize(element))));
                    window.add(
                            tasks.createTaskCallable()
                                    .futureCall(
                                            CreateTaskRequest.newBuilder()
                                                    .setParent(QUEUE.toString())
                                                    .setTask(task)
                                                    .build()));
                }

                @Override
                public void flush(boolean endOfInput) throws IOException, InterruptedException {
                    window.drain();
                }

                @Override
                public void close() {
                    tasks.shutdownNow();
                }
            };
        }
    }
}
