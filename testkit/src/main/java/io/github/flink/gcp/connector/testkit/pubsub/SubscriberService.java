package io.github.flink.gcp.connector.testkit.pubsub;

import com.google.protobuf.Empty;
import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.DeleteSubscriptionRequest;
import com.google.pubsub.v1.GetSubscriptionRequest;
import com.google.pubsub.v1.ModifyAckDeadlineRequest;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.PullResponse;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.SeekResponse;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.util.function.Consumer;
import java.util.function.Function;

/** The calls of the Subscriber service that the fake has. */
final class SubscriberService extends SubscriberGrpc.SubscriberImplBase {
    private final FakePubSub fake;

    SubscriberService(FakePubSub fake) {
        this.fake = fake;
    }

    @Override
    public void createSubscription(Subscription request, StreamObserver<Subscription> caller) {
        Rpc.answer(
                caller,
                () -> {
                    Rpc.requireRouting("name", request.getName());
                    synchronized (fake) {
                        fake.createSubscription(request);
                        return fake.subscription(request.getName()).describe();
                    }
                });
    }

    @Override
    public void getSubscription(
            GetSubscriptionRequest request, StreamObserver<Subscription> caller) {
        on(request.getSubscription(), caller, FakeSubscription::describe);
    }

    @Override
    public void deleteSubscription(
            DeleteSubscriptionRequest request, StreamObserver<Empty> caller) {
        change(
                request.getSubscription(),
                caller,
                subscription -> fake.deleteSubscription(request.getSubscription()));
    }

    @Override
    public void acknowledge(AcknowledgeRequest request, StreamObserver<Empty> caller) {
        change(
                request.getSubscription(),
                caller,
                subscription -> {
                    Limits.ackRequest(request, request.getAckIdsList());
                    subscription.acknowledge(request.getAckIdsList());
                });
    }

    @Override
    public void modifyAckDeadline(ModifyAckDeadlineRequest request, StreamObserver<Empty> caller) {
        change(
                request.getSubscription(),
                caller,
                subscription -> {
                    Limits.ackRequest(request, request.getAckIdsList());
                    Limits.deadline(request.getAckDeadlineSeconds(), 0);
                    subscription.modifyDeadline(
                            request.getAckIdsList(), request.getAckDeadlineSeconds());
                });
    }

    @Override
    public void pull(PullRequest request, StreamObserver<PullResponse> caller) {
        on(
                request.getSubscription(),
                caller,
                subscription -> {
                    Rpc.require(request.getMaxMessages() > 0, "max_messages must be positive");
                    Lease.Holder holder = new Lease.Holder();
                    return PullResponse.newBuilder()
                            .addAllReceivedMessages(
                                    subscription.lease(
                                            holder,
                                            Math.max(
                                                    10,
                                                    subscription.definition
                                                            .getAckDeadlineSeconds()),
                                            () -> holder.messages < request.getMaxMessages()))
                            .build();
                });
    }

    @Override
    public void seek(SeekRequest request, StreamObserver<SeekResponse> caller) {
        on(
                request.getSubscription(),
                caller,
                subscription -> {
                    Rpc.require(
                            request.hasTime() || request.hasSnapshot(),
                            "A seek needs a time or a snapshot");
                    if (request.hasTime()) {
                        subscription.scheduleSeek(
                                () -> subscription.seek(Rpc.instant(request.getTime())));
                    } else {
                        fake.seek(subscription, request.getSnapshot());
                    }
                    return SeekResponse.getDefaultInstance();
                });
    }

    @Override
    public StreamObserver<StreamingPullRequest> streamingPull(
            StreamObserver<StreamingPullResponse> caller) {
        return new FakeStream(fake, (ServerCallStreamObserver<StreamingPullResponse>) caller);
    }

    private void change(
            String name, StreamObserver<Empty> caller, Consumer<FakeSubscription> work) {
        on(
                name,
                caller,
                subscription -> {
                    work.accept(subscription);
                    return Empty.getDefaultInstance();
                });
    }

    private <R> void on(String name, StreamObserver<R> caller, Function<FakeSubscription, R> work) {
        Rpc.answer(
                caller,
                () -> {
                    Rpc.requireRouting("subscription", name);
                    synchronized (fake) {
                        return work.apply(fake.subscription(name));
                    }
                });
    }
}
