package io.github.flink.gcp.connector.pubsub.source.reader;

import io.github.flink.gcp.connector.base.CommonMetric;
import io.github.flink.gcp.connector.pubsub.PubSubMetric;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;

/**
 * The reader's counters. Flink's own, {@link #dropped} and {@link #skipped} belong to the task
 * thread.
 */
final class ReaderMetrics {
    final Counter recordsIn;
    final Counter bytesIn;
    final Counter errors;
    final Counter dropped;
    final Counter skipped;
    final Counter received;
    final Counter acked;
    final Counter nacked;
    final Counter refused;

    /** How old the first message of the newest response was. */
    volatile long fetchLagMillis = -1;

    ReaderMetrics(SourceReaderMetricGroup group) {
        recordsIn = group.getIOMetricGroup().getNumRecordsInCounter();
        bytesIn = group.getIOMetricGroup().getNumBytesInCounter();
        errors = group.getNumRecordsInErrorsCounter();
        dropped = PubSubMetric.MESSAGES_DROPPED.counter(group);
        skipped = CommonMetric.RECORDS_SKIPPED.counter(group);
        received = PubSubMetric.MESSAGES_RECEIVED.sharedCounter(group);
        acked = PubSubMetric.MESSAGES_ACKED.sharedCounter(group);
        nacked = PubSubMetric.MESSAGES_NACKED.sharedCounter(group);
        refused = PubSubMetric.ACK_IDS_REFUSED.sharedCounter(group);

        PubSubMetric.PENDING_ACKS.gauge(group, this::pendingAcks);
        PubSubMetric.CURRENT_FETCH_EVENT_TIME_LAG.gauge(group, () -> fetchLagMillis);
    }

    long pendingAcks() {
        return received.getCount() - acked.getCount() - nacked.getCount() - refused.getCount();
    }
}
