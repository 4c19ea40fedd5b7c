package io.github.flink.gcp.connector.testkit.pubsub;

import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublishResponse;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.Topic;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.stub.StreamObserver;

/** The calls of the Publisher service that the fake has. */
final class PublisherService extends PublisherGrpc.PublisherImplBase {
    private final FakePubSub fake;

    PublisherService(FakePubSub fake) {
        this.fake = fake;
    }

    @Override
    public void createTopic(Topic topic, StreamObserver<Topic> caller) {
        Rpc.answer(
                caller,
                () -> {
                    Rpc.requireRouting("name", topic.getName());
                    fake.createTopic(topic);
                    return topic;
                });
    }

    @Override
    public void getTopic(GetTopicRequest request, StreamObserver<Topic> caller) {
        Rpc.answer(
                caller,
                () -> {
                    Rpc.requireRouting("topic", request.getTopic());
                    return fake.topic(request.getTopic());
                });
    }

    @Override
    public void publish(PublishRequest request, StreamObserver<PublishResponse> caller) {
        Rpc.answer(
                caller,
                () -> {
                    Rpc.requireRouting("topic", request.getTopic());
                    return fake.publish(request);
                });
    }
}
