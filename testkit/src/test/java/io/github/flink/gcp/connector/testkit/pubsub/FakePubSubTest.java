package io.github.flink.gcp.connector.testkit.pubsub;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.api.core.ApiFutures;
import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.GrpcTransportChannel;
import com.google.api.gax.rpc.FixedTransportChannelProvider;
import com.google.api.gax.rpc.TransportChannelProvider;
import com.google.cloud.pubsub.v1.MessageReceiver;
import com.google.cloud.pubsub.v1.Publisher;
import com.google.cloud.pubsub.v1.Subscriber;
import com.google.cloud.pubsub.v1.SubscriptionAdminClient;
import com.google.cloud.pubsub.v1.SubscriptionAdminSettings;
import com.google.cloud.pubsub.v1.TopicAdminClient;
import com.google.cloud.pubsub.v1.TopicAdminSettings;
import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;
import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Fault;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Google's client library is the other end throughout. */
@ExtendWith(FakeGoogleCloudExtension.class)
class FakePubSubTest {
    private static final String TOPIC = "projects/acme/topics/clicks";
    private static final String SUBSCRIPTION = "projects/acme/subscriptions/reader";

    private FakePubSub pubSub;
    private ManagedChannel channel;
    private TransportChannelProvider channels;
    private TopicAdminClient topics;
    private SubscriptionAdminClient subscriptions;

    @BeforeEach
    void connect(FakeGoogleCloud cloud) throws IOException {
        pubSub = cloud.pubSub();
        channel = ManagedChannelBuilder.forTarget(cloud.endpoint()).usePlaintext().build();
        channels = FixedTransportChannelProvider.create(GrpcTransportChannel.create(channel));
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
        Topic.Builder topic = Topic.newBuilder().setName(TOPIC);
        topic.getMessageRetentionDurationBuilder().setSeconds(600);
        topics.createTopic(topic.build());
    }

    @AfterEach
    void disconnect() {
        topics.close();
        subscriptions.close();
        channel.shutdownNow();
    }

    private static PubsubMessage.Builder text(String data) {
        return PubsubMessage.newBuilder().setData(ByteString.copyFromUtf8(data));
    }

    private void subscribe(Subscription.Builder settings) {
        subscriptions.createSubscription(settings.setName(SUBSCRIPTION).setTopic(TOPIC).build());
    }

    private List<ReceivedMessage> pull() {
        pubSub.tick();
        return subscriptions.pull(SUBSCRIPTION, 10).getReceivedMessagesList();
    }

    @Test
    void googlesPublisherAndSubscriberWorkThroughIt() throws Exception {
        subscribe(Subscription.newBuilder());
        Set<String> received = ConcurrentHashMap.newKeySet();
        MessageReceiver receiver =
                (message, reply) -> {
                    received.add(message.getMessageId());
                    reply.ack();
                };
        Subscriber subscriber =
                Subscriber.newBuilder(SUBSCRIPTION, receiver)
                        .setChannelProvider(channels)
                        .setCredentialsProvider(NoCredentialsProvider.create())
                        .build();
        Publisher publisher =
                Publisher.newBuilder(TOPIC)
                        .setChannelProvider(channels)
                        .setCredentialsProvider(NoCredentialsProvider.create())
                        .build();
        subscriber.startAsync().awaitRunning();
        try {
            List<String> ids =
                    ApiFutures.allAsList(
                                    IntStream.range(0, 3000)
                                            .mapToObj(i -> publisher.publish(text("m" + i).build()))
                                            .toList())
                            .get();

            await().atMost(Duration.ofMinutes(1))
                    .until(() -> pubSub.subscription(SUBSCRIPTION).unacked() == 0);
            assertThat(received).hasSize(3000).isEqualTo(Set.copyOf(ids));
        } finally {
            subscriber.stopAsync();
            publisher.shutdown();
        }
    }

    @Test
    void oneBadMessageRefusesItsWholeRequest() {
        for (PubsubMessage.Builder bad :
                List.of(
                        text(""),
                        text("x").putAttributes("googX", "v"),
                        text("x").putAttributes("k", "é".repeat(513)),
                        text("x".repeat(10_000_000)))) {
            assertThatThrownBy(
                            () -> topics.publish(TOPIC, List.of(text("good").build(), bad.build())))
                    .hasMessageContaining("INVALID_ARGUMENT");
        }
        assertThatThrownBy(
                        () -> topics.publish(TOPIC, Collections.nCopies(1001, text("x").build())))
                .hasMessageContaining("1001");
        assertThatThrownBy(() ->
                        topics.publish(
                                TOPIC,
                                List.of(text("x").build(), text("x").setOrderingKey("k").build())))
                .hasMessageContaining("FAILED_PRECONDITION");
        assertThat(pubSub.published(TOPIC)).isEmpty();
    }

    @Test
    void aCallThatNamesItsClientButNotItsResourceIsRefused() {
        Metadata headers = new Metadata();
        headers.put(
                Metadata.Key.of("x-goog-api-client", Metadata.ASCII_STRING_MARSHALLER),
                "gl-java/17");
        assertThatThrownBy(() ->
                        PublisherGrpc.newBlockingStub(channel)
                                .withInterceptors(
                                        MetadataUtils.newAttachHeadersInterceptor(headers))
                                .getTopic(GetTopicRequest.newBuilder().setTopic(TOPIC).build()))
                .hasMessageContaining("x-goog-request-params");
    }

    @Test
    void anExpiredMessageReturnsUnderANewAckIdAndTheOldOneDoesNothing(FakeGoogleCloud cloud) {
        subscribe(Subscription.newBuilder());
        pubSub.publish(TOPIC, "a");
        ReceivedMessage first = pull().get(0);
        assertThat(pull()).isEmpty();

        cloud.clock().advance(Duration.ofSeconds(10));
        ReceivedMessage second = pull().get(0);
        subscriptions.acknowledge(SUBSCRIPTION, List.of(first.getAckId()));

        assertThat(second.getMessage()).isEqualTo(first.getMessage());
        assertThat(pubSub.subscription(SUBSCRIPTION).unacked()).isOne();
    }

    @Test
    void anExactlyOnceSubscriptionRefusesAnExpiredId(FakeGoogleCloud cloud) {
        subscribe(Subscription.newBuilder().setEnableExactlyOnceDelivery(true));
        pubSub.publish(TOPIC, "a");
        String id = pull().get(0).getAckId();
        cloud.clock().advance(Duration.ofSeconds(10));
        pubSub.tick();

        assertThatThrownBy(() -> subscriptions.acknowledge(SUBSCRIPTION, List.of(id)))
                .hasMessageContaining("INVALID_ARGUMENT");
    }

    @Test
    void redeliveringAnOrderedMessageRedeliversItsAcknowledgedSuccessors() {
        subscribe(Subscription.newBuilder().setEnableMessageOrdering(true));
        topics.publish(
                TOPIC,
                List.of(
                        text("1").setOrderingKey("k").build(),
                        text("2").setOrderingKey("k").build()));
        List<ReceivedMessage> both = pull();
        subscriptions.acknowledge(SUBSCRIPTION, List.of(both.get(1).getAckId()));
        subscriptions.modifyAckDeadline(SUBSCRIPTION, List.of(both.get(0).getAckId()), 0);

        assertThat(pull())
                .extracting(m -> m.getMessage().getData().toStringUtf8())
                .containsExactly("1", "2");
    }

    @Test
    void aLaterSubscriptionSeesRetainedMessagesOnlyAfterASeek() {
        pubSub.publish(TOPIC, "early");
        subscribe(Subscription.newBuilder());
        assertThat(pull()).isEmpty();

        subscriptions.seek(
                SeekRequest.newBuilder()
                        .setSubscription(SUBSCRIPTION)
                        .setTime(Timestamp.getDefaultInstance())
                        .build());

        assertThat(pull()).hasSize(1);
    }

    @Test
    void faultsHitTheCallsThatTheyName(FakeGoogleCloud cloud) {
        subscribe(Subscription.newBuilder());
        cloud.faults().next("Publish", 1, Fault.loseResponse(Status.UNAVAILABLE));
        cloud.faults().next("Acknowledge", 1, Fault.ignore());

        topics.publish(TOPIC, List.of(text("twice").build()));
        subscriptions.acknowledge(SUBSCRIPTION, List.of(pull().get(0).getAckId()));

        assertThat(pubSub.publishedText(TOPIC)).containsExactly("twice", "twice");
        assertThat(pubSub.subscription(SUBSCRIPTION).acked()).isZero();
        assertThatThrownBy(() -> cloud.faults().always("publish", Fault.stall()))
                .hasMessageContaining("Publish");
    }

    @Test
    void itAlsoServesInProcess() throws IOException {
        try (FakeGoogleCloud local = FakeGoogleCloud.startInProcess("fake")) {
            local.faults().always("GetTopic", Fault.refuse(Status.ABORTED));
            ManagedChannel inProcess =
                    io.grpc.inprocess.InProcessChannelBuilder.forName("fake").build();

            assertThatThrownBy(() ->
                            PublisherGrpc.newBlockingStub(inProcess)
                                    .getTopic(GetTopicRequest.getDefaultInstance()))
                    .hasMessage("ABORTED");
            inProcess.shutdownNow();
        }
    }
}
