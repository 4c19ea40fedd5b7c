package io.github.flink.gcp.connector.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.PublisherGrpc;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Fault;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(FakeGoogleCloudExtension.class)
class ConnectionTest {
    private static final String TOPIC = "projects/acme.example:p/topics/a+b%c~";

    private static CompletableFuture<Outcome> getTopic(Connection connection) {
        CompletableFuture<Outcome> result = new CompletableFuture<>();
        connection.call(
                PublisherGrpc.getGetTopicMethod(),
                new Routing("topic", TOPIC),
                connection.within(Duration.ofMinutes(1)),
                GetTopicRequest.newBuilder().setTopic(TOPIC).build(),
                (outcome, topic) -> result.complete(outcome));
        return result;
    }

    private static Connection connect(FakeGoogleCloud cloud) throws IOException {
        return new Connection(ConnectionSettings.emulator(cloud.endpoint()));
    }

    private static List<String> ourThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.startsWith("flink-gcp-"))
                .toList();
    }

    @Test
    void theRoutingHeaderIsPercentEncoded(FakeGoogleCloud cloud) throws Exception {
        cloud.pubSub().createTopic(TOPIC);
        try (Connection connection = connect(cloud)) {
            assertThat(getTopic(connection).get().isOk()).isTrue();
        }

        assertThat(cloud.faults().lastHeader("GetTopic", "x-goog-request-params"))
                .containsExactly("topic=projects%2Facme.example%3Ap%2Ftopics%2Fa%2Bb%25c~");
        assertThat(cloud.faults().lastHeader("GetTopic", "authorization")).isEmpty();
    }

    @Test
    void thePoolGrowsSoThatNoCallQueuesBehindTheStreamLimit(FakeGoogleCloud cloud)
            throws Exception {
        cloud.faults().always("GetTopic", Fault.stall());
        List<CompletableFuture<Outcome>> calls;
        try (Connection connection = connect(cloud)) {
            calls = Stream.generate(() -> getTopic(connection)).limit(500).toList();

            await().until(() -> cloud.faults().calls("GetTopic") == 500);
        }
        assertThat(calls).as("closing ends every call").allMatch(CompletableFuture::isDone);
    }

    @Test
    void theLastConnectionToCloseStopsTheThreadsEvenIfInterrupted(FakeGoogleCloud cloud)
            throws Exception {
        try (Connection first = connect(cloud)) {
            try (Connection second = connect(cloud)) {
                getTopic(second).get();
            }
            assertThat(getTopic(first).get().code()).isEqualTo(Status.Code.NOT_FOUND);
            assertThat(ourThreads()).isNotEmpty();
            Thread.currentThread().interrupt();
        }

        assertThat(Thread.interrupted()).isTrue();
        assertThat(ourThreads()).isEmpty();
    }

    @Test
    void aServerThatIsDownIsATransientLossOfConnection(FakeGoogleCloud cloud) throws Exception {
        cloud.goDown();
        try (Connection connection = connect(cloud)) {
            Outcome outcome = getTopic(connection).get();

            assertThat(outcome.isTransient() && outcome.isConnectionLoss()).isTrue();
            assertThat(outcome.toString()).contains("UNAVAILABLE", "Connection refused");
        }
    }
}
