package io.github.flink.gcp.connector.pubsub;

import io.github.flink.gcp.connector.base.Metric;
import org.apache.flink.annotation.Internal;

/** The metrics of the Pub/Sub sink, source and dead-letter queue. */
@Internal
public enum PubSubMetric implements Metric {
    IN_FLIGHT_MESSAGES("Messages that are not yet accepted."),
    NUM_RECORDS_SEND(
            "In the group destination.TOPIC, with sink.metrics.per-destination: accepted messages."),
    NUM_BYTES_SEND("The same for their bytes."),
    DEAD_LETTERS("Bad records that went to the dead-letter queue, in any connector."),
    MESSAGES_RECEIVED("Deliveries."),
    MESSAGES_ACKED("Deliveries that were acknowledged."),
    MESSAGES_NACKED("Deliveries that were handed back."),
    MESSAGES_DROPPED("Messages that did not decode and were dropped."),
    ACK_IDS_REFUSED("Receipts and acknowledgements that Pub/Sub refused for good."),
    PENDING_ACKS("Deliveries that are not settled."),
    ACK_WINDOW_USAGE(
            "The share of the ack window that they fill. At 1, reading waits for a checkpoint."),
    BUFFERED_BYTES("Responses that wait to be decoded."),
    PULL_STREAMS(
            "Streams in use. One carries 10 MB/s, so a busy subtask opens up to 8 per subscription, within 32 per JVM."),
    CURRENT_FETCH_EVENT_TIME_LAG(
            "Milliseconds from publishing to receiving, for the latest response."),
    WATERMARK_HELD("1 while the watermark waits for returning messages."),
    WATERMARK_HOLD_REASON(
            "What limits the watermark: 0 nothing, 1 the start, 2 a backlog, 3 a silent stream, 4 redeliveries."),
    LATE_MESSAGES(
            "Messages behind the source's own watermark, or with your strategy, those that Pub/Sub delayed for longer than tolerated."),
    REDELIVERIES_SUPPRESSED("Repeats that de-duplication removed."),
    IDS_FORGOTTEN_EARLY("Ids that it forgot before their time, for lack of memory."),
    REMEMBERED_BYTES("The heap of its ids.");

    private final String meaning;

    PubSubMetric(String meaning) {
        this.meaning = meaning;
    }

    @Override
    public String meaning() {
        return meaning;
    }
}
