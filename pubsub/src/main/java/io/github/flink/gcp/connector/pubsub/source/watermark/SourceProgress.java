package io.github.flink.gcp.connector.pubsub.source.watermark;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * Responds to each reader's report with the progress of the whole source. Owned by the enumerator's
 * thread.
 *
 * <p>Watermark alignment stops polling a subtask that is ahead, until the others catch up. They
 * could not if they waited for its reports, so a stale report is left out. That is safe while its
 * subtask is active, since downstream operators then wait for that subtask's own watermark.
 */
@Internal
public final class SourceProgress {
    private final DeliveryTimeouts timeouts;
    private final Map<String, SubscriptionProgress> progressBySplit = new HashMap<>();
    private final Map<Integer, ProgressReport> lastReportBySubtask = new HashMap<>();
    private boolean started;

    public SourceProgress(DeliveryTimeouts timeouts) {
        this.timeouts = timeouts;
    }

    /** {@code maxRedeliveryTime} is the longest lease plus the longest retry backoff. */
    public void addSubscription(String splitId, int readerCount, Duration maxRedeliveryTime) {
        progressBySplit.put(
                splitId, new SubscriptionProgress(timeouts, readerCount, maxRedeliveryTime));
    }

    /** Discards the report of a subtask's earlier attempt, whose messages will be emitted again. */
    public void resetSubtask(int subtask) {
        lastReportBySubtask.remove(subtask);
        progressBySplit.values().forEach(progress -> progress.resetSubtask(subtask));
    }

    public ProgressUpdate handleReport(int subtask, ProgressReport report) {
        started |= report.started();
        lastReportBySubtask.put(subtask, report);
        Set<Integer> excluded =
                Set.copyOf(
                        Maps.filterValues(lastReportBySubtask, peer -> isExcluded(peer, report))
                                .keySet());
        Map<String, DeliveryProgress> combined = new HashMap<>();
        progressBySplit.forEach((splitId, progress) -> {
            if (report.splitsWithLoss().contains(splitId)) {
                progress.addLoss(report.nowMillis());
            }
            DeliveryProgress reported = report.progressBySplit().get(splitId);
            if (reported != null) {
                progress.addReport(subtask, reported);
            }
            combined.put(splitId, progress.getProgress(excluded));
        });
        return new ProgressUpdate(combined, started, excluded.isEmpty());
    }

    /**
     * Returns whether all readers of a subscription have found it empty, and no redelivery is due.
     */
    public boolean isDrained(String splitId, int readerCount) {
        return lastReportBySubtask.values().stream()
                                .filter(report -> report.emptySplits().contains(splitId))
                                .count()
                        >= readerCount
                && requireNonNull(progressBySplit.get(splitId)).getProgress(Set.of()).reason()
                        != HoldReason.REDELIVERY;
    }

    /** An idle peer holds no watermark, so it is left out only if alignment is evidently in use. */
    private boolean isExcluded(ProgressReport peer, ProgressReport current) {
        return current.nowMillis() - peer.nowMillis() > timeouts.getStaleReportMillis()
                && (!peer.mayBeIdle() || current.hasPausedSplit());
    }
}
