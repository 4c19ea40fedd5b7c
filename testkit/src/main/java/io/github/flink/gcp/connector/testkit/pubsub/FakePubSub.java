package io.github.flink.gcp.connector.testkit.pubsub;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublishResponse;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;

/**
 * A Pub/Sub that enforces the service's limits, leases and routing headers. Resources go by their
 * full names. Thread-safe: this object's monitor guards all of the fake's state.
 */
@PublicEvolving
public final class FakePubSub {
    final Clock clock;
    private final Map<String, FakeTopic> topics = new HashMap<>();
    private final Map<String, FakeSubscription> subscriptions = new HashMap<>();
    private final Map<String, Consumer<FakeSubscription>> snapshots = new HashMap<>();
    private long nextMessageId = 1;

    @Internal
    public FakePubSub(Clock clock) {
        this.clock = clock;
    }

    @Internal
    public List<ServerServiceDefinition> services() {
        return List.of(
                new PublisherService(this).bindService(),
                new SubscriberService(this).bindService());
    }

    /** Expires leases and delivers what is due. */
    @Internal
    public synchronized void tick() {
        List.copyOf(subscriptions.values()).forEach(FakeSubscription::tick);
    }

    /** Creates a topic with default settings. */
    public void createTopic(String name) {
        createTopic(Topic.newBuilder().setName(name).build());
    }

    /** Creates a topic. */
    public synchronized void createTopic(Topic topic) {
        Limits.topic(topic);
        requireNew(topics, topic.getName());
        topics.put(topic.getName(), new FakeTopic(topic));
    }

    /**
     * Deletes a topic. Its subscriptions keep their backlog, and get nothing from a new topic of
     * that name.
     */
    public synchronized void deleteTopic(String name) {
        find(topics, name).deleted = true;
        topics.remove(name);
    }

    /** Creates a subscription with default settings, and its topic if there is none. */
    public synchronized void createSubscription(String name, String topic) {
        if (!topics.containsKey(topic)) {
            createTopic(topic);
        }
        createSubscription(Subscription.newBuilder().setName(name).setTopic(topic).build());
    }

    /**
     * Creates a subscription. Ordering, exactly-once delivery, retention, and retry and dead-letter
     * policies take effect, as do simple filters.
     */
    public synchronized void createSubscription(Subscription subscription) {
        Limits.name(subscription.getName(), "subscriptions");
        if (subscription.getAckDeadlineSeconds() != 0) {
            Limits.deadline(subscription.getAckDeadlineSeconds(), 10);
        }

        requireNew(subscriptions, subscription.getName());
        FakeTopic topic = find(topics, subscription.getTopic());
        FakeSubscription created = new FakeSubscription(this, subscription, topic);
        subscriptions.put(subscription.getName(), created);
        topic.subscriptions.add(created);
    }

    /** Deletes a subscription, which ends its streams with NOT_FOUND. */
    public synchronized void deleteSubscription(String name) {
        FakeSubscription subscription = subscription(name);
        subscriptions.remove(name);
        subscription.topic.subscriptions.remove(subscription);
        subscription.endStreams(Status.NOT_FOUND.withDescription("Resource not found"));
    }

    /** Creates a snapshot of what a subscription has not acknowledged and of all later messages. */
    public synchronized void createSnapshot(String name, String subscription) {
        Limits.name(name, "snapshots");
        requireNew(snapshots, name);
        FakeTopic topic = subscription(subscription).topic;
        Set<Integer> backlog = subscription(subscription).backlog();
        int later = topic.log.size();
        snapshots.put(
                name,
                target -> {
                    Rpc.require(target.topic == topic, "The snapshot is of another topic");
                    target.scheduleSeek(() ->
                            target.seek(
                                    position -> position >= later || backlog.contains(position)));
                });
    }

    synchronized void seek(FakeSubscription subscription, String snapshot) {
        find(snapshots, snapshot).accept(subscription);
    }

    /** Returns a topic's settings. */
    public synchronized Topic topic(String name) {
        return find(topics, name).definition;
    }

    /** Returns a subscription, to inspect it or disturb its streams. */
    public synchronized FakeSubscription subscription(String name) {
        return find(subscriptions, name);
    }

    /** Publishes each text as the data of one message. */
    public void publish(String topic, String... texts) {
        for (String text : texts) {
            publish(
                    topic,
                    PubsubMessage.newBuilder().setData(ByteString.copyFromUtf8(text)).build());
        }
    }

    /**
     * Publishes a message. It keeps its publish time if it has one, so tests can set event time.
     */
    public synchronized void publish(String topic, PubsubMessage message) {
        store(find(topics, topic), List.of(message));
    }

    /** Returns every message that a topic has accepted, in that order. */
    public synchronized List<PubsubMessage> published(String topic) {
        return List.copyOf(find(topics, topic).log);
    }

    /** Returns the data of every message that a topic has accepted, as UTF-8 text. */
    public List<String> publishedText(String topic) {
        return published(topic).stream()
                .map(message -> message.getData().toStringUtf8())
                .collect(Collectors.toList());
    }

    /** Makes a topic refuse any request with a message that fails the test, as a schema does. */
    public synchronized void requireOfMessages(String topic, Predicate<PubsubMessage> valid) {
        find(topics, topic).schema = valid;
    }

    synchronized PublishResponse publish(PublishRequest request) {
        Limits.name(request.getTopic(), "topics");
        FakeTopic topic = find(topics, request.getTopic());
        Limits.publish(request);
        Rpc.require(
                request.getMessagesList().stream().allMatch(topic.schema),
                "Invalid data in message: Message failed schema validation");
        List<PubsubMessage> messages = new ArrayList<>();
        for (PubsubMessage message : request.getMessagesList()) {
            messages.add(message.toBuilder().clearPublishTime().build());
        }
        return PublishResponse.newBuilder().addAllMessageIds(store(topic, messages)).build();
    }

    @CanIgnoreReturnValue
    private List<String> store(FakeTopic topic, List<PubsubMessage> messages) {
        Timestamp now = Rpc.timestamp(clock.instant());
        List<String> ids = new ArrayList<>();
        for (PubsubMessage message : messages) {
            String id = Long.toString(nextMessageId++);
            ids.add(id);
            topic.log.add(
                    message.toBuilder()
                            .setMessageId(id)
                            .setPublishTime(
                                    message.hasPublishTime() ? message.getPublishTime() : now)
                            .build());
            topic.subscriptions.forEach(subscription -> subscription.offer(topic.log.size() - 1));
        }
        topic.subscriptions.forEach(FakeSubscription::deliver);
        return ids;
    }

    private static void requireNew(Map<String, ?> resources, String name) {
        if (resources.containsKey(name)) {
            throw Rpc.error(
                    Status.Code.ALREADY_EXISTS, "Resource already exists (resource=" + name + ")");
        }
    }

    private static <T> T find(Map<String, T> resources, String name) {
        T resource = resources.get(name);
        if (resource == null) {
            throw Rpc.error(Status.Code.NOT_FOUND, "Resource not found (resource=" + name + ")");
        }
        return resource;
    }
}
