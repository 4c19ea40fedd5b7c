package io.github.flink.gcp.connector.pubsub.source.watermark;

import java.util.ArrayDeque;
import org.apache.flink.annotation.Internal;

/**
 * Estimates what one pull stream has yet to deliver, from the minimum times of its recent messages.
 * Not thread-safe.
 *
 * <p>Wall time never makes a message less recent, because a silent stream may be starved. Two other
 * clocks do. <i>Traffic time</i> advances while messages are received. <i>Reading time</i> advances
 * while Pub/Sub could have sent a message, and only once a response shows that the stream worked.
 */
@Internal
public final class StreamProgress {
    /** A position on the wall clock and on the stream's reading clock. */
    @Internal
    public record Receipt(long wallMillis, long readingMillis) {}

    /** The responses of one report interval, which ended at {@code receipt}. */
    private record Sample(
            long startMillis,
            Receipt receipt,
            long trafficMillis,
            long minPublishMillis,
            long minEventMillis) {}

    private final DeliveryTimeouts timeouts;

    /** Oldest first. */
    private final ArrayDeque<Sample> samples = new ArrayDeque<>();

    private Receipt lastResponse;
    private long unconfirmedReadingMillis;
    private int unemittedResponses;

    // These fields describe emitted responses only.
    private Receipt lastMessage;
    private long trafficMillis;
    private long backlogLookbackEndTrafficMillis;
    private long backlogEndReadingMillis;
    private long availableMillis = Long.MIN_VALUE;

    private long retainedFromMillis = Long.MAX_VALUE;

    public StreamProgress(DeliveryTimeouts timeouts, long nowMillis) {
        this.timeouts = timeouts;
        this.lastResponse = new Receipt(nowMillis, 0);
        this.lastMessage = lastResponse;
        this.backlogLookbackEndTrafficMillis = timeouts.getBacklogLookbackMillis();
        addSample(lastResponse, Long.MAX_VALUE, Long.MAX_VALUE);
    }

    /** Returns the progress of an additional stream, which starts with the history of this one. */
    public StreamProgress copyForNewStream() {
        StreamProgress copy = new StreamProgress(timeouts, lastResponse.wallMillis);
        copy.samples.clear();
        copy.samples.addAll(samples);
        copy.lastResponse = lastMessage;
        copy.lastMessage = lastMessage;
        copy.trafficMillis = trafficMillis;
        copy.backlogLookbackEndTrafficMillis = backlogLookbackEndTrafficMillis;
        copy.backlogEndReadingMillis = backlogEndReadingMillis;
        copy.availableMillis = availableMillis;
        return copy;
    }

    /** Adds time in which Pub/Sub could have sent a message. The next response confirms it. */
    public void addReadingTime(long millis) {
        unconfirmedReadingMillis += millis;
    }

    /** Discards the reading time since the last response, because the call has failed. */
    public void discardUnconfirmedReadingTime() {
        unconfirmedReadingMillis = 0;
    }

    /** Records that the stream worked until {@code nowMillis}. */
    public void confirmReadingTime(long nowMillis) {
        lastResponse =
                new Receipt(nowMillis, lastResponse.readingMillis + unconfirmedReadingMillis);
        unconfirmedReadingMillis = 0;
    }

    /** Records that the last response had messages. Pass the result to {@link #onEmitted}. */
    public Receipt onMessagesReceived() {
        unemittedResponses++;
        return lastResponse;
    }

    /** Records that all messages of a response were emitted. Call in the order of receipt. */
    public void onEmitted(Receipt receipt, long minPublishMillis, long minEventMillis) {
        unemittedResponses--;
        long gapMillis = Math.max(0, receipt.wallMillis - lastMessage.wallMillis);
        lastMessage = receipt;
        trafficMillis += Math.min(gapMillis, timeouts.getFreshMillis() / 2);
        boolean backlog = minPublishMillis < receipt.wallMillis - timeouts.getFreshMillis();
        if (backlog) {
            backlogEndReadingMillis = receipt.readingMillis + 2 * timeouts.getEmptyMillis();
        }
        // After a pause, a fresh message can overtake those that waited.
        if (backlog || gapMillis > timeouts.getFreshMillis()) {
            backlogLookbackEndTrafficMillis = trafficMillis + timeouts.getBacklogLookbackMillis();
        }
        addSample(receipt, minPublishMillis, minEventMillis);
    }

    /** Keeps the responses from {@code wallMillis} on in the estimate. MAX_VALUE keeps none. */
    public void retainResponsesFrom(long wallMillis) {
        retainedFromMillis = wallMillis;
    }

    /** Returns whether a working stream has had no message for longer than any tolerated pause. */
    public boolean isEmpty() {
        return unemittedResponses == 0 && isEmptyAt(lastResponse);
    }

    private boolean isEmptyAt(Receipt receipt) {
        return receipt.readingMillis - lastMessage.readingMillis >= timeouts.getEmptyMillis();
    }

    /** Returns whether the stream has recently delivered a message that was not fresh. */
    public boolean isInBacklog() {
        return lastMessage.readingMillis < backlogEndReadingMillis
                && trafficMillis < backlogLookbackEndTrafficMillis
                && !isEmptyAt(samples.getLast().receipt);
    }

    public DeliveryProgress getProgress(long nowMillis) {
        if (unemittedResponses == 0) {
            addSample(lastResponse, Long.MAX_VALUE, Long.MAX_VALUE);
        }
        long publishMillis = availableMillis;
        long eventMillis = availableMillis;
        for (Sample sample : samples) {
            publishMillis = Math.min(publishMillis, sample.minPublishMillis);
            eventMillis = Math.min(eventMillis, sample.minEventMillis);
        }
        return new DeliveryProgress(
                publishMillis,
                Math.min(publishMillis, eventMillis),
                availableMillis,
                getHoldReason(nowMillis));
    }

    private HoldReason getHoldReason(long nowMillis) {
        boolean silent =
                unemittedResponses == 0
                        && nowMillis - lastMessage.wallMillis > timeouts.getFreshMillis();
        if (availableMillis == Long.MIN_VALUE) {
            return HoldReason.STARTUP;
        } else if (silent) {
            return HoldReason.SILENT_STREAM;
        } else if (isInBacklog()) {
            return HoldReason.BACKLOG;
        }
        return trafficMillis < backlogLookbackEndTrafficMillis
                ? HoldReason.SILENT_STREAM
                : HoldReason.NONE;
    }

    private void addSample(Receipt receipt, long minPublishMillis, long minEventMillis) {
        Sample last = samples.peekLast();
        if (last != null
                && receipt.wallMillis - last.startMillis < timeouts.getReportIntervalMillis()) {
            samples.removeLast();
            samples.addLast(
                    new Sample(
                            last.startMillis,
                            receipt,
                            trafficMillis,
                            Math.min(last.minPublishMillis, minPublishMillis),
                            Math.min(last.minEventMillis, minEventMillis)));
        } else if (last != null
                && minPublishMillis == Long.MAX_VALUE
                && receipt.readingMillis == last.receipt.readingMillis) {
            // Neither clock has advanced, and without eviction such samples would accumulate.
            return;
        } else {
            samples.addLast(
                    new Sample(
                            receipt.wallMillis,
                            receipt,
                            trafficMillis,
                            minPublishMillis,
                            minEventMillis));
        }
        evictSamples(receipt);
    }

    /** The newest sample always remains, since its age is 0 on both clocks. */
    private void evictSamples(Receipt now) {
        long maxTrafficAge =
                trafficMillis < backlogLookbackEndTrafficMillis
                        ? timeouts.getBacklogLookbackMillis()
                        : timeouts.getFreshMillis();
        // A message in a backlog can be reordered and then also be paused.
        long maxReadingAge = (isInBacklog() ? 2 : 1) * timeouts.getEmptyMillis();
        for (Sample oldest = samples.getFirst();
                oldest.receipt.wallMillis < retainedFromMillis
                        && (trafficMillis - oldest.trafficMillis >= maxTrafficAge
                                || now.readingMillis - oldest.receipt.readingMillis
                                        >= maxReadingAge);
                oldest = samples.getFirst()) {
            availableMillis = samples.removeFirst().receipt.wallMillis;
        }
    }
}
