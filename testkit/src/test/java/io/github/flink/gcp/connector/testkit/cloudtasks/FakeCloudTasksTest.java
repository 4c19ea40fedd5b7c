package io.github.flink.gcp.connector.testkit.cloudtasks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.GrpcCallContext;
import com.google.api.gax.grpc.InstantiatingGrpcChannelProvider;
import com.google.cloud.tasks.v2.CloudTasksClient;
import com.google.cloud.tasks.v2.CloudTasksSettings;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.Queue;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.ByteString;
import com.sun.net.httpserver.HttpServer;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.ManagedChannelBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The fake, as Google's client library sees it. */
@ExtendWith(FakeGoogleCloudExtension.class)
class FakeCloudTasksTest {
    private static final String LOCATION = "projects/acme/locations/europe-west1";
    private static final String QUEUE = LOCATION + "/queues/billing";

    @AutoClose private CloudTasksClient client;
    private FakeGoogleCloud cloud;

    @BeforeEach
    void connect(FakeGoogleCloud fake) throws IOException {
        cloud = fake;
        client =
                CloudTasksClient.create(
                        CloudTasksSettings.newBuilder()
                                .setEndpoint(fake.endpoint())
                                .setCredentialsProvider(NoCredentialsProvider.create())
                                .setTransportChannelProvider(
                                        InstantiatingGrpcChannelProvider.newBuilder()
                                                .setEndpoint(fake.endpoint())
                                                .setAttemptDirectPath(false)
                                                .setChannelConfigurator(
                                                        ManagedChannelBuilder::usePlaintext)
                                                .build())
                                .build());
        client.createQueue(LOCATION, Queue.newBuilder().setName(QUEUE).build());
    }

    private static Task.Builder task() {
        return Task.newBuilder()
                .setHttpRequest(
                        HttpRequest.newBuilder()
                                .setUrl("https://billing.example/a b?c=d")
                                .putHeaders("X-Google-Reserved", "x")
                                .putHeaders("Tenant", "7")
                                .setBody(ByteString.copyFromUtf8("body")));
    }

    @Test
    void aTaskIsStoredWithDefaultsAndShownWithoutItsBody() {
        Task created = client.createTask(QUEUE, task().build());

        assertThat(created.getName()).startsWith(QUEUE + "/tasks/");
        assertThat(created.getHttpRequest().getHttpMethod()).isEqualTo(HttpMethod.POST);
        assertThat(created.getHttpRequest().getHeadersMap())
                .containsOnlyKeys("Tenant", "User-Agent");
        assertThat(created.getHttpRequest().getBody()).isEmpty();
        assertThat(client.listTasks(QUEUE).iterateAll()).containsExactly(created);
        assertThat(cloud.cloudTasks().queue(QUEUE).createdBodies()).containsExactly("body");
    }

    @Test
    void aNameIsTakenWhileItsTaskLivesAndForAnHourAfter() {
        Task named = task().setName(QUEUE + "/tasks/one").build();
        client.createTask(QUEUE, named);
        cloud.clock().advance(Duration.ofDays(2));
        assertThatThrownBy(() -> client.createTask(QUEUE, named))
                .hasMessageContaining("ALREADY_EXISTS");

        client.deleteTask(named.getName());
        cloud.clock().advance(Duration.ofMinutes(59));
        assertThatThrownBy(() -> client.createTask(QUEUE, named))
                .hasMessageContaining("ALREADY_EXISTS");

        cloud.clock().advance(Duration.ofMinutes(1));
        assertThat(client.createTask(QUEUE, named).getName()).isEqualTo(named.getName());
    }

    @Test
    void everyLimitIsEnforced() {
        List<Consumer<Task.Builder>> mistakes =
                List.of(
                        Task.Builder::clearHttpRequest,
                        task -> task.setName(LOCATION + "/queues/other/tasks/a"),
                        task -> task.setName(QUEUE + "/tasks/a.b"),
                        task -> task.getHttpRequestBuilder().setUrl("ftp://a"),
                        task -> task.getHttpRequestBuilder().setUrl("http://a/" + "ü".repeat(400)),
                        task -> task.getHttpRequestBuilder().setHttpMethod(HttpMethod.GET),
                        task -> task.getHttpRequestBuilder().putHeaders("a", "b\nc: d"),
                        task -> task.getHttpRequestBuilder().putHeaders("a", "b".repeat(82_000)),
                        task ->
                                task.getHttpRequestBuilder()
                                        .setBody(ByteString.copyFrom(new byte[1_048_500])),
                        task -> task.getAppEngineHttpRequestBuilder().setRelativeUri("no-slash"),
                        task -> task.getDispatchDeadlineBuilder().setSeconds(14),
                        task ->
                                task.setScheduleTime(
                                        Rpc.timestamp(Instant.now().plus(Duration.ofHours(721)))));
        for (Consumer<Task.Builder> mistake : mistakes) {
            Task.Builder task = task();
            mistake.accept(task);
            assertThatThrownBy(() -> client.createTask(QUEUE, task.build()))
                    .hasMessageContaining("INVALID_ARGUMENT");
        }
        assertThatThrownBy(() -> client.createTask(QUEUE + "x", task().build()))
                .hasMessageContaining("NOT_FOUND");
        assertThatThrownBy(() ->
                        client.createTaskCallable()
                                .call(
                                        CreateTaskRequest.newBuilder()
                                                .setParent(QUEUE)
                                                .setTask(task())
                                                .build(),
                                        GrpcCallContext.createDefault()
                                                .withTimeoutDuration(Duration.ofSeconds(40))))
                .hasMessageContaining("more than 30s");
    }

    @Test
    void tasksAreDispatchedWhenDueAndUntilTheySucceed() throws IOException {
        List<String> calls = new CopyOnWriteArrayList<>();
        HttpServer handler =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        handler.createContext(
                "/",
                call -> {
                    calls.add(
                            String.join(
                                    " ",
                                    call.getRequestMethod(),
                                    call.getRequestURI().toString(),
                                    call.getRequestHeaders().getFirst("Tenant"),
                                    call.getRequestHeaders()
                                            .getFirst("X-CloudTasks-TaskRetryCount"),
                                    new String(call.getRequestBody().readAllBytes(), UTF_8)));
                    call.sendResponseHeaders(calls.size() == 1 ? 503 : 204, -1);
                    call.close();
                });
        handler.start();
        try {
            Task later =
                    client.createTask(
                            QUEUE,
                            task().setScheduleTime(Rpc.timestamp(Instant.now().plusSeconds(3600)))
                                    .build());
            client.createTask(QUEUE, task().build());
            cloud.cloudTasks()
                    .dispatchTo(URI.create("http://127.0.0.1:" + handler.getAddress().getPort()));

            Awaitility.await().until(() -> cloud.cloudTasks().queue(QUEUE).pending().size() == 1);
            assertThat(calls)
                    .containsExactly("POST /a%20b?c=d 7 0 body", "POST /a%20b?c=d 7 1 body");
            assertThat(client.getTask(later.getName()).getDispatchCount()).isZero();
        } finally {
            handler.stop(0);
        }
    }
}
