package io.github.flink.gcp.connector.testkit.pubsub;

import static com.google.common.base.Preconditions.checkArgument;

import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.PublicEvolving;

/**
 * The worst that Pub/Sub's contract allows in when and in which order a subscription delivers.
 * Times are on the fakes' clock, and a setting lasts until it is changed. Thread-safe.
 */
@PublicEvolving
public final class DeliveryFaults {
    private final Object lock;
    private final Clock clock;
    private final Map<Integer, Long> pauseEndMillisByStream = new HashMap<>();

    int messagesPerSecond = Integer.MAX_VALUE;
    int reversedBlockSize = 1;
    long maxOutstandingMessages = Long.MAX_VALUE;
    Duration seekDelay = Duration.ZERO;
    boolean alternatingStreams;
    boolean redeliveringAtMaximumBackoff;
    boolean redeliveringAfterBacklog;

    DeliveryFaults(Object lock, Clock clock) {
        this.lock = lock;
        this.clock = clock;
    }

    /**
     * Starves one stream while the others flow. It responds to pings, and its share of the messages
     * waits until the pause ends.
     *
     * @param streamIndex the stream's slot. A stream that opens takes the lowest free one, from 0
     */
    public void pauseStream(int streamIndex, Duration duration) {
        update(() -> pauseEndMillisByStream.put(streamIndex, clock.millis() + duration.toMillis()));
    }

    /** Sets whether a trickle goes to the streams in turn. By default one stream gets all of it. */
    public void alternateStreams(boolean enabled) {
        update(() -> alternatingStreams = enabled);
    }

    /** Limits each stream, so that a backlog takes time. */
    public void limitStreamRate(int messagesPerSecond) {
        checkArgument(
                messagesPerSecond > 0, "messagesPerSecond must be positive: %s", messagesPerSecond);
        update(() -> this.messagesPerSecond = messagesPerSecond);
    }

    /** Stops a stream that has this many unacknowledged messages, whatever its client asked for. */
    public void limitOutstandingMessages(long messageCount) {
        checkArgument(messageCount > 0, "messageCount must be positive: %s", messageCount);
        update(() -> maxOutstandingMessages = messageCount);
    }

    /**
     * Delivers a backlog in blocks of this many messages, each block newest first. It has no effect
     * on a subscription with message ordering.
     */
    public void reverseBacklog(int blockSize) {
        checkArgument(blockSize > 0, "blockSize must be positive: %s", blockSize);
        update(() -> reversedBlockSize = blockSize);
    }

    /** Applies a seek this long after it has succeeded. Delivery goes on meanwhile. */
    public void delaySeeks(Duration delay) {
        update(() -> seekDelay = delay);
    }

    /** Sets whether a retry policy delays redeliveries by its maximum backoff, not its minimum. */
    public void redeliverAtMaximumBackoff(boolean enabled) {
        update(() -> redeliveringAtMaximumBackoff = enabled);
    }

    /** Sets whether redeliveries without an ordering key wait until no other message does. */
    public void redeliverAfterBacklog(boolean enabled) {
        update(() -> redeliveringAfterBacklog = enabled);
    }

    boolean isPaused(int streamIndex) {
        return clock.millis() < pauseEndMillisByStream.getOrDefault(streamIndex, Long.MIN_VALUE);
    }

    private void update(Runnable change) {
        synchronized (lock) {
            change.run();
        }
    }
}
