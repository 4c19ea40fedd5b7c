package io.github.flink.gcp.connector.pubsub.source.watermark;

import com.google.common.collect.Maps;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Combines the reports of the readers of one subscription. A missing report stops the progress.
 * Owned by the enumerator's thread.
 *
 * <p>Messages that were leased and lost can be redelivered to any reader. So each loss caps the
 * progress at its uncapped value before the loss, until every stream has delivered what was
 * available when the redelivery was due. Caps expire independently, so repeated losses delay the
 * progress and do not stop it.
 */
final class SubscriptionProgress {
    private record Cap(DeliveryProgress progress, long lossMillis) {}

    private final DeliveryTimeouts timeouts;
    private final int readerCount;
    private final long redeliveryMillis;
    private final Map<Integer, DeliveryProgress> progressBySubtask = new HashMap<>();

    /** Oldest first. */
    private final ArrayDeque<Cap> caps = new ArrayDeque<>();

    SubscriptionProgress(DeliveryTimeouts timeouts, int readerCount, Duration maxRedeliveryTime) {
        this.timeouts = timeouts;
        this.readerCount = readerCount;
        this.redeliveryMillis = maxRedeliveryTime.toMillis() + timeouts.getMarginMillis();
    }

    void resetSubtask(int subtask) {
        progressBySubtask.remove(subtask);
    }

    /** Records a loss at {@code nowMillis}. Call before adding the report that has the loss. */
    void addLoss(long nowMillis) {
        DeliveryProgress uncapped = getUncappedProgress(Set.of());
        // Rounding up lets a burst of losses share one cap.
        long lossMillis =
                nowMillis
                        - Math.floorMod(nowMillis, timeouts.getMarginMillis())
                        + timeouts.getMarginMillis();
        DeliveryProgress capped =
                new DeliveryProgress(
                        uncapped.publishMillis(),
                        uncapped.eventMillis(),
                        uncapped.availableMillis(),
                        HoldReason.REDELIVERY);
        if (!caps.isEmpty() && caps.getLast().lossMillis >= lossMillis) {
            Cap last = caps.removeLast();
            caps.addLast(new Cap(last.progress.min(capped), last.lossMillis));
        } else {
            caps.addLast(new Cap(capped, lossMillis));
        }
    }

    void addReport(int subtask, DeliveryProgress progress) {
        progressBySubtask.put(subtask, progress);
    }

    /** A cap stays until it has expired for {@code excludedSubtasks} too. */
    DeliveryProgress getProgress(Set<Integer> excludedSubtasks) {
        DeliveryProgress ofAll = getUncappedProgress(Set.of());
        caps.removeIf(cap -> isExpired(cap, ofAll));
        DeliveryProgress uncapped =
                excludedSubtasks.isEmpty() ? ofAll : getUncappedProgress(excludedSubtasks);
        DeliveryProgress progress = uncapped;
        for (Cap cap : caps) {
            if (!isExpired(cap, uncapped)) {
                progress = cap.progress.min(progress);
            }
        }
        return progress;
    }

    private boolean isExpired(Cap cap, DeliveryProgress uncapped) {
        return cap.lossMillis + redeliveryMillis <= uncapped.availableMillis();
    }

    private DeliveryProgress getUncappedProgress(Set<Integer> excludedSubtasks) {
        if (progressBySubtask.size() < readerCount) {
            return DeliveryProgress.UNKNOWN;
        }
        return Maps.filterKeys(progressBySubtask, subtask -> !excludedSubtasks.contains(subtask))
                .values()
                .stream()
                .reduce(DeliveryProgress::min)
                .orElse(DeliveryProgress.UNLIMITED);
    }
}
