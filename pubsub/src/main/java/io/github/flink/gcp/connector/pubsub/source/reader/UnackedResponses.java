package io.github.flink.gcp.connector.pubsub.source.reader;

import java.util.ArrayDeque;

/** The responses of one stream that may keep Pub/Sub from sending more. Not thread-safe. */
final class UnackedResponses {
    private record Unacked(AckIds ids, long receivedMillis) {}

    private record Acked(long receivedMillis, long ackedMillis) {}

    /** In the order of receipt, which is also that of acknowledgement. */
    private final ArrayDeque<Unacked> unacked = new ArrayDeque<>();

    /** Those whose acknowledgement may not have taken effect yet. */
    private final ArrayDeque<Acked> recentlyAcked = new ArrayDeque<>();

    private long messageCount;

    void add(AckIds ids, long receivedMillis) {
        unacked.add(new Unacked(ids, receivedMillis));
        messageCount += ids.count;
    }

    /** Removes the responses that were acknowledged at least {@code marginMillis} ago. */
    void removeAcked(long nowMillis, long marginMillis) {
        while (!unacked.isEmpty() && unacked.getFirst().ids.isSettled()) {
            Unacked response = unacked.removeFirst();
            messageCount -= response.ids.count;
            recentlyAcked.add(new Acked(response.receivedMillis, nowMillis));
        }
        while (!recentlyAcked.isEmpty()
                && nowMillis - recentlyAcked.getFirst().ackedMillis >= marginMillis) {
            recentlyAcked.removeFirst();
        }
    }

    long getMessageCount() {
        return messageCount;
    }

    /** Returns {@link Long#MAX_VALUE} if there is no response. */
    long getOldestReceivedMillis() {
        if (!recentlyAcked.isEmpty()) {
            return recentlyAcked.getFirst().receivedMillis;
        }
        return unacked.isEmpty() ? Long.MAX_VALUE : unacked.getFirst().receivedMillis;
    }
}
