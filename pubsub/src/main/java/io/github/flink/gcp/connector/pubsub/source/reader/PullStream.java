package io.github.flink.gcp.connector.pubsub.source.reader;

import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.SourceDefinition;
import io.github.flink.gcp.connector.pubsub.source.SourceErrors;
import io.github.flink.gcp.connector.pubsub.source.watermark.DeliveryTimeouts;
import io.github.flink.gcp.connector.pubsub.source.watermark.StreamProgress;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.ResumableStream;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.Scheduler;
import io.github.flink.gcp.connector.transport.wire.WireMethods;
import io.grpc.Status;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/**
 * One logical StreamingPull stream, which outlives its calls and finds out by pings whether they
 * are alive. Guarded by the lock of its {@link Receiver}.
 */
final class PullStream implements ResumableStream.Handler<StreamingPullRequest, Delivery> {
    /** Pub/Sub's limit on a stream's unacknowledged messages is unpublished, but not below this. */
    private static final int MIN_OUTSTANDING_LIMIT = 100;

    private static final long PING_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(15);
    private static final long FINISH_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(3);

    private final Puller puller;
    private final Scheduler scheduler;
    private StreamingPullRequest opening;
    private final long createdAt;
    final ResumableStream<StreamingPullRequest, Delivery> calls;
    final StreamProgress progress;
    private final UnackedResponses unacked = new UnackedResponses();
    private final DeliveryTimeouts timeouts;
    private final long pingIntervalNanos;

    private boolean answered;

    private boolean pingPending;
    private boolean finishing;
    private long pingedAt;
    private long heardAt;
    private long finishedAt;

    PullStream(
            Puller puller,
            Connection connection,
            SourceDefinition source,
            StreamProgress progress,
            Object lock) {
        Duration lease = source.settings.require(PubSubSourceOptions.LEASE);
        this.progress = progress;
        this.timeouts = source.getDeliveryTimeouts();
        this.pingIntervalNanos = TimeUnit.MILLISECONDS.toNanos(timeouts.getPingIntervalMillis());
        String subscription = puller.subscription.toString();
        this.puller = puller;
        this.scheduler = connection.scheduler();
        this.heardAt = scheduler.nanoTime();
        this.createdAt = heardAt;
        // The server's flow control is normally off: it counts unacknowledged payloads, which we
        // free.
        this.opening =
                StreamingPullRequest.newBuilder()
                        .setSubscription(subscription)
                        .setStreamAckDeadlineSeconds((int) lease.toSeconds())
                        .setClientId(UUID.randomUUID().toString())
                        .setProtocolVersion(1)
                        .build();
        this.calls =
                new ResumableStream<>(
                        connection,
                        WireMethods.parsedBy(
                                SubscriberGrpc.getStreamingPullMethod(),
                                response -> new Delivery(response, puller.ackTargets)),
                        new Routing("subscription", subscription),
                        this,
                        lock);
    }

    @Override
    public StreamingPullRequest openingRequest() {
        answered = false;
        pingPending = false;
        finishing = false;
        pingedAt = scheduler.nanoTime() - pingIntervalNanos;
        // The client id stays, so that Pub/Sub keeps the ordering keys that are outstanding here.
        opening =
                opening.toBuilder()
                        .setMaxOutstandingMessages(puller.throttle.getMaxOutstandingMessages())
                        .build();
        return opening;
    }

    boolean isThrottled() {
        return opening.getMaxOutstandingMessages() > 0;
    }

    @Override
    public void onResponse(Delivery delivery) {
        answered = true;
        pingPending = false;
        heardAt = scheduler.nanoTime();
        puller.mayBeNew = false;
        puller.ordered |= delivery.ordered;
        progress.confirmReadingTime(scheduler.currentTimeMillis());
        if (delivery.ids.count > 0) {
            delivery.stream = progress;
            delivery.receipt = progress.onMessagesReceived();
            if (puller.acknowledges()) {
                unacked.add(delivery.ids, delivery.receipt.wallMillis());
            }
            puller.received(delivery, heardAt);
        }
    }

    @Override
    public boolean onEnd(Outcome outcome) {
        // A stream can outlive the token that it was opened with.
        boolean tokenExpired = answered && outcome.code() == Status.Code.UNAUTHENTICATED;
        boolean notYetThere =
                puller.mayBeNew
                        && outcome.code() == Status.Code.NOT_FOUND
                        && scheduler.nanoTime() - createdAt < PubSubResource.PROPAGATION.toNanos();
        if (!outcome.isOk() && !outcome.isTransient() && !tokenExpired && !notYetThere) {
            puller.failed(SourceErrors.of(puller.subscription, outcome));
            return false;
        }
        if (finishing && outcome.isOk()) {
            // For a server that does not respond to pings, this is the only sign that a call
            // worked.
            progress.confirmReadingTime(scheduler.currentTimeMillis());
        } else {
            // The server may have leased messages that it did not send, or that were lost in
            // transit.
            progress.discardUnconfirmedReadingTime();
            puller.recordLoss();
        }
        return !puller.isPaused();
    }

    /** Ends the call in an orderly way, so that every message on its way is read and leased. */
    void finish(long now) {
        if (calls.isOpen() && !finishing) {
            finishing = true;
            finishedAt = now;
            calls.finish();
        }
    }

    /** Updates the progress for the {@code elapsedMillis} since the previous call. */
    void updateProgress(long elapsedMillis, long oldestAckCallMillis) {
        // An ack counts once it is queued, so no call may still be in flight after the margin.
        if (oldestAckCallMillis < timeouts.getMarginMillis() / 2) {
            unacked.removeAcked(scheduler.currentTimeMillis(), timeouts.getMarginMillis());
        }
        // An ordering key's next messages may wait for an acknowledgement while other keys flow.
        progress.retainResponsesFrom(
                puller.ordered ? unacked.getOldestReceivedMillis() : Long.MAX_VALUE);
        int blockingCount =
                puller.ordered || isThrottled() || progress.isInBacklog()
                        ? 1
                        : MIN_OUTSTANDING_LIMIT;
        if (calls.isConnected()
                && !puller.isPaused()
                && unacked.getMessageCount() < blockingCount) {
            progress.addReadingTime(elapsedMillis);
        }
    }

    void tick(long now) {
        if (!calls.isConnected()) {
            return;
        }
        if (finishing) {
            if (Math.min(now - finishedAt, now - heardAt) >= FINISH_TIMEOUT_NANOS) {
                calls.abort("The stream has gone silent");
                puller.wentSilent(now - pingedAt);
            }
        } else if (puller.isPaused()) {
            pingPending = false;
        } else if (pingPending && now - pingedAt >= PING_TIMEOUT_NANOS) {
            finish(now);
        } else if (!pingPending && now - pingedAt >= pingIntervalNanos) {
            pingPending = true;
            pingedAt = now;
            calls.send(StreamingPullRequest.getDefaultInstance());
        }
    }
}
