package io.github.flink.gcp.connector.testkit.pubsub;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;
import io.grpc.stub.StreamObserver;
import java.net.URLEncoder;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Through raw streams, on a clock that only the test moves. */
@ExtendWith(FakeGoogleCloudExtension.class)
class DeliveryFaultsTest {
    private static final String TOPIC = "projects/acme/topics/clicks";
    private static final String NAME = "projects/acme/subscriptions/reader";

    private final List<List<ReceivedMessage>> receivedByStream = new ArrayList<>();
    private FakeGoogleCloud cloud;
    private FakeSubscription subscription;
    private DeliveryFaults faults;

    @AutoClose("shutdownNow")
    private ManagedChannel channel;

    @BeforeEach
    void createSubscription(FakeGoogleCloud fake) {
        cloud = fake;
        cloud.clock().setSource(InstantSource.fixed(Instant.parse("2027-01-01T00:00:00Z")));
        cloud.pubSub().createTopic(TOPIC);
        Subscription.Builder definition =
                Subscription.newBuilder()
                        .setName(NAME)
                        .setTopic(TOPIC)
                        .setRetainAckedMessages(true);
        definition.getRetryPolicyBuilder().getMaximumBackoffBuilder().setSeconds(30);
        cloud.pubSub().createSubscription(definition.build());
        subscription = cloud.pubSub().subscription(NAME);
        faults = subscription.faults();
        Metadata routing = new Metadata();
        routing.put(
                Metadata.Key.of("x-goog-request-params", Metadata.ASCII_STRING_MARSHALLER),
                "subscription=" + URLEncoder.encode(NAME, UTF_8));
        channel =
                ManagedChannelBuilder.forTarget(cloud.endpoint())
                        .usePlaintext()
                        .intercept(MetadataUtils.newAttachHeadersInterceptor(routing))
                        .build();
    }

    private void openStream() throws Exception {
        List<ReceivedMessage> received = new CopyOnWriteArrayList<>();
        receivedByStream.add(received);
        SubscriberGrpc.newStub(channel)
                .streamingPull(
                        new StreamObserver<>() {
                            @Override
                            public void onNext(StreamingPullResponse response) {
                                received.addAll(response.getReceivedMessagesList());
                            }

                            @Override
                            public void onError(Throwable error) {}

                            @Override
                            public void onCompleted() {}
                        })
                .onNext(
                        StreamingPullRequest.newBuilder()
                                .setSubscription(NAME)
                                .setStreamAckDeadlineSeconds(600)
                                .build());
        Awaitility.await().until(() -> subscription.openStreams() == receivedByStream.size());
    }

    /** Advances the clock, and returns all that has been delivered, stream by stream. */
    private String advance(int seconds) {
        cloud.clock().advance(Duration.ofSeconds(seconds));
        cloud.pubSub().tick();
        Awaitility.await()
                .until(() ->
                        receivedByStream.stream().mapToLong(List::size).sum()
                                == subscription.deliveries());
        return receivedByStream.stream()
                .flatMap(List::stream)
                .map(message -> message.getMessage().getData().toStringUtf8())
                .collect(Collectors.joining());
    }

    private void settleFirstMessage(boolean ack) {
        List<String> ackIds = List.of(receivedByStream.getFirst().getFirst().getAckId());
        synchronized (cloud.pubSub()) {
            if (ack) {
                subscription.acknowledge(ackIds);
            } else {
                subscription.modifyDeadline(ackIds, 0);
            }
        }
    }

    @Test
    void withholdsShareOfPausedStream() throws Exception {
        faults.limitStreamRate(2);
        faults.pauseStream(0, Duration.ofMinutes(1));
        openStream();
        openStream();
        cloud.pubSub().publish(TOPIC, "a", "b", "c", "d");

        assertThat(advance(59)).hasSize(2);
        assertThat(receivedByStream.getFirst()).isEmpty();
        assertThat(subscription.getUnackedMessages()).hasSize(4);
        assertThat(advance(1)).hasSize(4);
    }

    @Test
    void alternatesStreams() throws Exception {
        faults.alternateStreams(true);
        openStream();
        openStream();

        cloud.pubSub().publish(TOPIC, "a", "b", "c", "d");

        assertThat(advance(0)).isIn("acbd", "bdac");
    }

    @Test
    void reversesBacklogInBlocksAtLimitedRate() throws Exception {
        faults.reverseBacklog(3);
        faults.limitStreamRate(2);
        cloud.pubSub().publish(TOPIC, "a", "b", "c", "d", "e");
        openStream();

        assertThat(List.of(advance(0), advance(1), advance(1)))
                .containsExactly("cb", "cbae", "cbaed");
    }

    @Test
    void stopsAtOutstandingLimitUntilAck() throws Exception {
        faults.limitOutstandingMessages(1);
        cloud.pubSub().publish(TOPIC, "a", "b");
        openStream();
        assertThat(advance(100)).isEqualTo("a");

        settleFirstMessage(true);

        assertThat(advance(0)).isEqualTo("ab");
    }

    @Test
    void redeliversAtMaximumBackoff() throws Exception {
        faults.redeliverAtMaximumBackoff(true);
        cloud.pubSub().publish(TOPIC, "a");
        openStream();
        assertThat(advance(0)).isEqualTo("a");

        settleFirstMessage(false);

        assertThat(List.of(advance(29), advance(1))).containsExactly("a", "aa");
    }

    @Test
    void redeliversAfterBacklog() throws Exception {
        faults.redeliverAfterBacklog(true);
        faults.limitStreamRate(1);
        cloud.pubSub().publish(TOPIC, "a", "b", "c");
        openStream();
        assertThat(advance(0)).isEqualTo("a");

        settleFirstMessage(false);

        assertThat(List.of(advance(1), advance(1), advance(1)))
                .containsExactly("ab", "abc", "abca");
    }

    @Test
    void appliesSeekAfterDelay() throws Exception {
        faults.delaySeeks(Duration.ofSeconds(15));
        cloud.pubSub().publish(TOPIC, "a");
        openStream();
        assertThat(advance(0)).isEqualTo("a");
        settleFirstMessage(true);

        var _ =
                SubscriberGrpc.newBlockingStub(channel)
                        .seek(
                                SeekRequest.newBuilder()
                                        .setSubscription(NAME)
                                        .setTime(Rpc.timestamp(Instant.EPOCH))
                                        .build());

        assertThat(List.of(advance(14), advance(1))).containsExactly("a", "aa");
    }
}
