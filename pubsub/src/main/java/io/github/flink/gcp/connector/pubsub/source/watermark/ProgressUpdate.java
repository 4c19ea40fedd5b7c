package io.github.flink.gcp.connector.pubsub.source.watermark;

import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceEvent;

/**
 * The progress of all readers. It is sent only in response to a report, because Flink fails a job
 * whose event reaches a task that has finished.
 *
 * @param progressBySplit the progress of each subscription, by split id
 * @param started whether any reader has reported that it started
 * @param complete false if a reader whose report is stale is left out
 */
@Internal
public record ProgressUpdate(
        Map<String, DeliveryProgress> progressBySplit, boolean started, boolean complete)
        implements SourceEvent {
    DeliveryProgress getProgress(String splitId) {
        return progressBySplit.getOrDefault(splitId, DeliveryProgress.UNKNOWN);
    }

    /** Returns the minimum over all subscriptions. */
    public DeliveryProgress getMinProgress() {
        return progressBySplit.values().stream()
                .reduce(DeliveryProgress::min)
                .orElse(DeliveryProgress.UNKNOWN);
    }
}
