package io.github.flink.gcp.connector.testkit.pubsub;

/** One delivery of a message, until it is acknowledged, handed back or expires. */
final class Lease {
    final String ackId;
    final int position;
    final Holder holder;

    /** Which of its holder's streams delivered it. */
    final int streamNumber;

    long deadlineMillis;
    boolean confirmed;

    Lease(String ackId, int position, Holder holder, long deadlineMillis) {
        this.ackId = ackId;
        this.position = position;
        this.holder = holder;
        this.streamNumber = holder.streamCount;
        this.deadlineMillis = deadlineMillis;
    }

    /** A client id. What it has outstanding carries over from one of its streams to the next. */
    static final class Holder {
        long messages;
        long bytes;
        int streamCount;
    }
}
