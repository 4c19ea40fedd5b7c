package io.github.flink.gcp.connector.pubsub.source.enumerator;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableMap;
import io.github.flink.gcp.connector.base.source.EnumeratorStartup;
import io.github.flink.gcp.connector.pubsub.source.SourceDefinition;
import io.github.flink.gcp.connector.pubsub.source.watermark.ProgressReport;
import io.github.flink.gcp.connector.pubsub.source.watermark.ProgressUpdate;
import io.github.flink.gcp.connector.pubsub.source.watermark.SourceProgress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.jspecify.annotations.Nullable;

/**
 * Prepares the subscriptions, then gives each of them to every reader that registers, or for order
 * per key to one. Readers keep no splits in their state, so rescaling and changing the list need
 * nothing more. It also combines the readers' progress reports.
 */
@Internal
public final class PubSubEnumerator implements SplitEnumerator<SubscriptionSplit, EnumeratorState> {
    private final SourceDefinition definition;
    private final SplitEnumeratorContext<SubscriptionSplit> context;
    private final EnumeratorState restored;

    /** Null until the subscriptions are prepared. */
    private @Nullable List<AssignedSubscription> splits;

    private final EnumeratorStartup startup;
    private final DeletedTopicCheck deletedTopics;
    private final SourceProgress progress;
    private long pendingCheckpointId = -1;

    /** {@code restored} is null unless the job was restored. */
    public PubSubEnumerator(
            SourceDefinition definition,
            SplitEnumeratorContext<SubscriptionSplit> context,
            @Nullable EnumeratorState restored) {
        this.definition = definition;
        this.context = context;
        this.restored = restored == null ? EnumeratorState.NOT_STARTED : restored;
        this.startup = new EnumeratorStartup(context, restored != null);
        this.deletedTopics = new DeletedTopicCheck(definition, context);
        this.progress = new SourceProgress(definition.getDeliveryTimeouts());
    }

    @Override
    public void start() {
        startup.run(() -> SubscriptionSetup.run(definition, restored), this::assignAll);
    }

    private void assignAll(List<AssignedSubscription> result) {
        splits = result;
        for (AssignedSubscription split : result) {
            progress.addSubscription(split.splitId(), getReaderCount(), split.maxRedeliveryTime());
        }
        context.registeredReaders().keySet().forEach(this::addReader);
    }

    @Override
    public void addReader(int subtask) {
        if (splits == null) {
            return;
        }
        progress.resetSubtask(subtask);
        List<SubscriptionSplit> own = new ArrayList<>();
        for (int i = 0; i < splits.size(); i++) {
            if (definition.areSubscriptionsShared()
                    || i % context.currentParallelism() == subtask) {
                own.add(splits.get(i));
            }
        }
        if (own.isEmpty()) {
            context.signalNoMoreSplits(subtask);
        } else {
            startup.notifyReader(subtask);
            context.assignSplits(new SplitsAssignment<>(Map.of(subtask, own)));
        }
    }

    /** Returns how many subtasks read each subscription. */
    private int getReaderCount() {
        return definition.getReaderCount(context.currentParallelism());
    }

    @Override
    public void handleSourceEvent(int subtask, SourceEvent event) {
        // The attempt that sent the report may have failed since.
        if (!context.registeredReaders().containsKey(subtask)) {
            return;
        }
        ProgressReport report = (ProgressReport) event;
        ProgressUpdate update = progress.handleReport(subtask, report);
        for (AssignedSubscription split : requireNonNull(splits)) {
            if (progress.isDrained(split.splitId(), getReaderCount())) {
                deletedTopics.onDrained(split.subscription(), report.nowMillis());
            }
        }
        // Flink buffers events until the subtask has taken the checkpoint. If the subtask failed
        // first, the lost event would replace the cause of its failure.
        if (report.checkpointId() >= pendingCheckpointId) {
            context.sendEventToSourceReader(subtask, update);
        }
    }

    @Override
    public void addSplitsBack(List<SubscriptionSplit> returned, int subtask) {}

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {}

    @Override
    public EnumeratorState snapshotState(long checkpointId) {
        startup.onSnapshot();
        pendingCheckpointId = checkpointId;
        return splits == null
                ? restored
                : new EnumeratorState(
                        splits.stream()
                                .collect(
                                        ImmutableMap.toImmutableMap(
                                                AssignedSubscription::subscription,
                                                AssignedSubscription::seek)));
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) {
        endCheckpoint(checkpointId);
    }

    @Override
    public void notifyCheckpointAborted(long checkpointId) {
        endCheckpoint(checkpointId);
    }

    private void endCheckpoint(long checkpointId) {
        if (checkpointId >= pendingCheckpointId) {
            pendingCheckpointId = -1;
        }
    }

    @Override
    public void close() {}
}
