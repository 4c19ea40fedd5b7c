package io.github.flink.gcp.connector.cloudtasks.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.cloud.tasks.v2.AppEngineRouting;
import com.google.cloud.tasks.v2.CloudTasksGrpc;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.OidcToken;
import com.google.cloud.tasks.v2.Task;
import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.cloudtasks.QueueTest;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.CloudTasksSerializationSchema;
import io.github.flink.gcp.connector.testing.WriterHarness;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.junit.jupiter.api.Test;

/** Our checks and schemas, held against the fake's. */
class TaskLimitsTest extends QueueTest {
    private final Instant soon =
            Instant.now().plusSeconds(600).truncatedTo(ChronoUnit.SECONDS).plusNanos(123_456_789);

    private Task stored(CloudTasksSerializationSchema<String> schema, String record)
            throws Exception {
        try (WriterHarness<String> writer =
                new WriterHarness<>(sink().serializer(schema).build())) {
            writer.writeAndFlush(List.of(record));
        }
        return Iterables.getLast(queue.created());
    }

    @Test
    void anHttpTaskHasEveryPartAndRecordsWinOverFixedValues() throws Exception {
        Task task =
                stored(
                        text().withUrl(id -> " HTTPS://other.example/" + id)
                                .withMethod(HttpMethod.PUT)
                                .withMethod(id -> HttpMethod.PATCH)
                                .withHeaders(Map.of("A", "fixed", "B", "fixed"))
                                .withHeaders(id -> Map.of("b", id))
                                .withOidcToken("serviceAccount:caller@acme.example", "audience")
                                .withScheduleTime(id -> soon)
                                .withDispatchDeadline(Duration.ofSeconds(15)),
                        "7");

        HttpRequest request = task.getHttpRequest();
        assertThat(request.getUrl()).isEqualTo("https://other.example/7");
        assertThat(request.getHttpMethod()).isEqualTo(HttpMethod.PATCH);
        assertThat(request.getHeadersMap())
                .containsEntry("A", "fixed")
                .containsEntry("B", "7")
                .hasSize(3);
        assertThat(request.getOidcToken())
                .isEqualTo(
                        OidcToken.newBuilder()
                                .setServiceAccountEmail("caller@acme.example")
                                .setAudience("audience")
                                .build());
        assertThat(Rpc.instant(task.getScheduleTime()))
                .isEqualTo(soon.truncatedTo(ChronoUnit.MICROS));
        assertThat(task.getDispatchDeadline().getSeconds()).isEqualTo(15);
    }

    @Test
    void aBodilessMethodNeverCallsTheBodySchema() throws Exception {
        SerializationSchema<String> never =
                record -> {
                    throw new AssertionError();
                };
        Task task =
                stored(
                        CloudTasksSerializationSchema.appEngineTarget("/a")
                                .withBody(never)
                                .withMethod(HttpMethod.PATCH)
                                .withRouting(
                                        AppEngineRouting.newBuilder()
                                                .setService("worker")
                                                .setVersion("v1")
                                                .build())
                                .withRouting(version ->
                                        AppEngineRouting.newBuilder().setVersion(version).build())
                                .build(),
                        "v2");

        assertThat(task.getAppEngineHttpRequest().getBody()).isEmpty();
        assertThat(task.getAppEngineHttpRequest().getAppEngineRouting())
                .isEqualTo(
                        AppEngineRouting.newBuilder()
                                .setService("worker")
                                .setVersion("v2")
                                .build());
    }

    @Test
    void aFixedMistakeIsRefusedAtOnceWithoutQuotingIt() {
        assertThatThrownBy(() -> CloudTasksSerializationSchema.httpTarget("billing.example/secret"))
                .hasMessageContaining("http://")
                .hasMessageNotContaining("secret");
        assertThatThrownBy(() -> CloudTasksSerializationSchema.appEngineTarget("a"))
                .hasMessageContaining("start with /");
        assertThatThrownBy(() -> text().withHeaders(Map.of("A", "secret\nB: 1")))
                .hasMessageContaining("line break")
                .hasMessageNotContaining("secret");
        assertThatThrownBy(() -> text().withDispatchDeadline(Duration.ofMinutes(31)))
                .hasMessageContaining("30 min");
        assertThatThrownBy(() -> text().withOidcToken("a@b").withOAuthToken("a@b"))
                .hasMessageContaining("both");
    }

    /** A staged task that the service refused would fail every restore. */
    @Test
    void whatPassesOurChecksPassesTheServices() throws Exception {
        Random random = new Random(3);
        TaskLimits limits = new TaskLimits(Clock.systemUTC());
        ManagedChannel channel =
                Grpc.newChannelBuilder(cloud.endpoint(), InsecureChannelCredentials.create())
                        .build();
        try {
            for (int i = 0; i < 4000; i++) {
                Task task = randomTask(random).setName(QUEUE + "/tasks/" + i).build();
                if (catchThrowable(() -> limits.check(task, TaskLimits.roomForDefaults(task)))
                        instanceof BadRecordException) {
                    continue;
                }
                var _ =
                        CloudTasksGrpc.newBlockingStub(channel)
                                .createTask(
                                        CreateTaskRequest.newBuilder()
                                                .setParent(QUEUE)
                                                .setTask(task)
                                                .build());
            }
        } finally {
            channel.shutdownNow();
        }
        assertThat(queue.created()).hasSizeBetween(100, 3000);
    }

    private static Task.Builder randomTask(Random random) {
        String path =
                pick(
                        random,
                        "",
                        "/",
                        "/a?b=c",
                        "/a",
                        "/ü",
                        "/a b",
                        "/a\n",
                        "x",
                        "/" + "é".repeat(345),
                        "/" + "é".repeat(348));
        Map<String, String> headers =
                pick(
                        random,
                        Map.of(),
                        Map.of(),
                        Map.of("A", "é\t"),
                        Map.of("A", "\r"),
                        Map.of("A B", ""),
                        Map.of("A", "é".repeat(41_000)));
        ByteString body =
                ByteString.copyFrom(
                        new byte
                                [random.nextInt(8) == 0
                                        ? 1_047_900 + random.nextInt(700)
                                        : random.nextInt(2)]);
        int method = pick(random, 0, 1, 1, 1, 2, 4, 6, 9);
        Task.Builder task = Task.newBuilder();
        if (random.nextBoolean()) {
            HttpRequest.Builder request =
                    task.getHttpRequestBuilder()
                            .setUrl(
                                    pick(
                                                    random,
                                                    "http://a",
                                                    "https://a:1",
                                                    "https://a",
                                                    "ftp://a",
                                                    "http://")
                                            + path)
                            .putAllHeaders(headers)
                            .setBody(body)
                            .setHttpMethodValue(method);
            switch (random.nextInt(4)) {
                case 0 ->
                        request.getOidcTokenBuilder()
                                .setServiceAccountEmail(pick(random, "", "a@b"));
                case 1 ->
                        request.getOauthTokenBuilder()
                                .setServiceAccountEmail(pick(random, "", "a@b"));
                default -> {}
            }
        } else {
            task.getAppEngineHttpRequestBuilder()
                    .setRelativeUri(path)
                    .putAllHeaders(headers)
                    .setBody(body)
                    .setHttpMethodValue(method);
        }
        if (random.nextInt(4) == 0) {
            task.getDispatchDeadlineBuilder()
                    .setSeconds(pick(random, 14, 15, 1800, 1801, 86_415, 86_416));
        }
        if (random.nextInt(4) == 0) {
            task.setScheduleTime(
                    Rpc.timestamp(
                            Instant.now().plus(Duration.ofHours(pick(random, -1, 719, 721)))));
        }
        return task;
    }

    @SafeVarargs
    private static <T> T pick(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
