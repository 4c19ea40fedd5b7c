package io.github.flink.gcp.connector.pubsub.source.reader;

import io.github.flink.gcp.connector.pubsub.source.enumerator.AssignedSubscription;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;

/**
 * Keeps a restart loop from using up the delivery attempts of a whole backlog, which Pub/Sub would
 * then dead-letter. Each restart costs an attempt of every prefetched message, so after one a
 * stream takes only a response's worth per checkpoint, until nothing points to a loop. Guarded by
 * the lock of its {@link Receiver}.
 */
final class RestartThrottle {
    /** For all readers of a subscription together. */
    private static final int MAX_OUTSTANDING_MESSAGES = 1000;

    /** After this many failures a message has two attempts left under the strictest policy. */
    private static final int LOOP_RESTART_COUNT = 3;

    /** How long after its redelivery a message may take to fail the job. */
    private static final long PROCESSING_MARGIN_NANOS = TimeUnit.MINUTES.toNanos(1);

    private record Response(AckIds ids, int maxDeliveryAttempt) {}

    private final int maxOutstandingMessages;
    private final long redeliveryEndNanos;
    private final ArrayDeque<Response> unacked = new ArrayDeque<>();
    private int recentRestartCount;
    private boolean active;

    /** {@code recentRestartCount} includes this start, and is 0 for a job's first. */
    RestartThrottle(
            AssignedSubscription split, int readerCount, int recentRestartCount, long nowNanos) {
        this.maxOutstandingMessages = Math.max(1, MAX_OUTSTANDING_MESSAGES / readerCount);
        this.redeliveryEndNanos = nowNanos + split.maxRedeliveryTime().toNanos();
        this.recentRestartCount = split.mayHaveDeadLetterPolicy() ? recentRestartCount : 0;
        this.active = this.recentRestartCount > 0;
    }

    boolean isActive() {
        return active;
    }

    /** Returns the flow control for a stream's first request, in which 0 is none. */
    int getMaxOutstandingMessages() {
        return active ? maxOutstandingMessages : 0;
    }

    void onResponse(Delivery delivery) {
        if (!active) {
            return;
        }
        int attempt = delivery.findMaxDeliveryAttempt();
        if (attempt == 0) {
            // Only a subscription with a dead-letter policy counts attempts.
            recentRestartCount = 0;
            release();
        } else {
            unacked.add(new Response(delivery.ids, attempt));
        }
    }

    /** Releases the throttle once a checkpoint has acknowledged messages that were in no loop. */
    void onTimer(long nowNanos) {
        if (unacked.isEmpty() || !unacked.getFirst().ids.isSettled()) {
            return;
        }
        // A retry policy can delay the messages of a loop while fresh ones flow.
        boolean inLoop =
                (recentRestartCount >= LOOP_RESTART_COUNT && nowNanos - redeliveryEndNanos < 0)
                        || unacked.stream()
                                .anyMatch(response ->
                                        response.maxDeliveryAttempt > LOOP_RESTART_COUNT);
        unacked.removeIf(response -> response.ids.isSettled());
        if (!inLoop) {
            release();
        }
    }

    private void release() {
        active = false;
        unacked.clear();
    }

    /** Returns the count to store in a checkpoint. */
    int getRecentRestartCount(long nowNanos) {
        return unacked.isEmpty() && nowNanos - redeliveryEndNanos > PROCESSING_MARGIN_NANOS
                ? 0
                : recentRestartCount;
    }
}
