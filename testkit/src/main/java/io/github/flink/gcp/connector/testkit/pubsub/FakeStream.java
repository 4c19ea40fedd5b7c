package io.github.flink.gcp.connector.testkit.pubsub;

import static io.github.flink.gcp.connector.testkit.Rpc.require;

import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The server's side of one StreamingPull call. */
final class FakeStream implements StreamObserver<StreamingPullRequest> {
    private static final int MAX_RESPONSE_MESSAGES = 1000;

    /** The slot by which {@link DeliveryFaults#pauseStream} addresses it. */
    int index;

    private final FakePubSub fake;
    private final ServerCallStreamObserver<StreamingPullResponse> client;

    private @Nullable FakeSubscription subscription;
    private StreamingPullRequest opening = StreamingPullRequest.getDefaultInstance();
    private Lease.Holder holder = new Lease.Holder();
    private int deadlineSeconds;
    private boolean silent;
    private boolean ended;
    private long rateSecond;
    private int messagesInRateSecond;

    FakeStream(FakePubSub fake, ServerCallStreamObserver<StreamingPullResponse> client) {
        this.fake = fake;
        this.client = client;
        client.setOnCancelHandler(this::detach);
        client.setOnReadyHandler(() -> {
            synchronized (fake) {
                if (subscription != null) {
                    subscription.deliver();
                }
            }
        });
    }

    @Override
    public void onNext(StreamingPullRequest request) {
        synchronized (fake) {
            try {
                if (ended || silent) {
                    return;
                }
                if (subscription == null) {
                    open(request);
                } else {
                    proceed(subscription, request);
                }
            } catch (StatusRuntimeException e) {
                end(e.getStatus());
            }
        }
    }

    private void open(StreamingPullRequest request) {
        Rpc.requireRouting("subscription", request.getSubscription());
        Limits.deadline(request.getStreamAckDeadlineSeconds(), 10);
        subscription = fake.subscription(request.getSubscription());
        opening = request;
        deadlineSeconds = request.getStreamAckDeadlineSeconds();
        if (!request.getClientId().isEmpty()) {
            holder = subscription.holders.computeIfAbsent(request.getClientId(), id -> holder);
        }
        holder.streamCount++;
        index = subscription.findFreeStreamIndex();
        subscription.streams.add(this);
        subscription.deliver();
    }

    private void proceed(FakeSubscription from, StreamingPullRequest request) {
        require(
                request.getSubscription().isEmpty()
                        && request.getMaxOutstandingMessages() == 0
                        && request.getMaxOutstandingBytes() == 0
                        && request.getProtocolVersion() == 0,
                "This field may be set in the first request only");
        require(
                request.getModifyDeadlineAckIdsCount() == request.getModifyDeadlineSecondsCount(),
                "Each ack id needs one deadline");
        if (request.getStreamAckDeadlineSeconds() != 0) {
            Limits.deadline(request.getStreamAckDeadlineSeconds(), 10);
            deadlineSeconds = request.getStreamAckDeadlineSeconds();
        }
        from.acknowledge(request.getAckIdsList());
        for (int i = 0; i < request.getModifyDeadlineAckIdsCount(); i++) {
            Limits.deadline(request.getModifyDeadlineSeconds(i), 0);
            from.modifyDeadline(
                    List.of(request.getModifyDeadlineAckIds(i)),
                    request.getModifyDeadlineSeconds(i));
        }
        if (request.getSerializedSize() == 0 && opening.getProtocolVersion() >= 1) {
            // No document says that this response has the subscription's properties.
            client.onNext(StreamingPullResponse.getDefaultInstance());
        }
    }

    /** Sends one response, if the connection and the client's flow control have room for it. */
    boolean deliver() {
        if (subscription == null || !client.isReady()) {
            return false;
        }
        DeliveryFaults faults = subscription.faults;
        int maxCount = Math.min(MAX_RESPONSE_MESSAGES, getRateAllowance(faults));
        if (faults.isPaused(index)) {
            int count = subscription.reserve(index, maxCount);
            messagesInRateSecond += count;
            return count > 0;
        }
        long before = holder.messages;
        List<ReceivedMessage> messages =
                subscription.lease(
                        holder,
                        deadlineSeconds,
                        () ->
                                holder.messages - before < maxCount
                                        && holder.messages < faults.maxOutstandingMessages
                                        && below(
                                                holder.messages,
                                                opening.getMaxOutstandingMessages())
                                        && below(holder.bytes, opening.getMaxOutstandingBytes()));
        messagesInRateSecond += messages.size();
        if (!messages.isEmpty() && !silent) {
            respond(subscription, messages);
        }
        return !messages.isEmpty();
    }

    /** Returns how many more messages the stream may take in the current second. */
    private int getRateAllowance(DeliveryFaults faults) {
        long second = fake.clock.millis() / 1000;
        if (second != rateSecond) {
            rateSecond = second;
            messagesInRateSecond = 0;
        }
        return faults.messagesPerSecond - messagesInRateSecond;
    }

    private static boolean below(long outstanding, long limit) {
        return limit <= 0 || outstanding < limit;
    }

    private void respond(FakeSubscription from, List<ReceivedMessage> messages) {
        StreamingPullResponse.Builder response =
                StreamingPullResponse.newBuilder().addAllReceivedMessages(messages);
        response.getSubscriptionPropertiesBuilder()
                .setMessageOrderingEnabled(from.definition.getEnableMessageOrdering())
                .setExactlyOnceDeliveryEnabled(from.definition.getEnableExactlyOnceDelivery());
        client.onNext(response.build());
    }

    void silence() {
        silent = true;
    }

    void end(Status status) {
        if (!ended) {
            detach();
            if (status.isOk()) {
                client.onCompleted();
            } else {
                client.onError(status.asRuntimeException());
            }
        }
    }

    private void detach() {
        synchronized (fake) {
            ended = true;
            if (subscription != null) {
                subscription.streams.remove(this);
            }
        }
    }

    @Override
    public void onError(Throwable cancelled) {
        detach();
    }

    @Override
    public void onCompleted() {
        synchronized (fake) {
            if (!silent) {
                end(Status.OK);
            }
        }
    }
}
