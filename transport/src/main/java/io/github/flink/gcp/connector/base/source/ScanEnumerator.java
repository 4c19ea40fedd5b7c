package io.github.flink.gcp.connector.base.source;

import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.transport.Connection;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.jspecify.annotations.Nullable;

/**
 * Plans a scan once, and hands a split only to a reader that asks. So a split that comes back from
 * a failed reader never goes to one that has finished.
 */
final class ScanEnumerator<S extends SourceSplit> implements SplitEnumerator<S, ScanState<S>> {
    private final Scan<?, S> scan;
    private final SplitEnumeratorContext<S> context;
    private final EnumeratorStartup startup;
    private final Set<Integer> asking = new LinkedHashSet<>();
    private volatile @Nullable ArrayDeque<S> unassigned;

    /** {@code state} is null unless the job was restored. */
    ScanEnumerator(
            Scan<?, S> scan, SplitEnumeratorContext<S> context, @Nullable ScanState<S> state) {
        this.startup = new EnumeratorStartup(context, state != null);
        this.scan = scan;
        this.context = context;
        this.unassigned =
                state == null || state.unassigned() == null
                        ? null
                        : new ArrayDeque<>(state.unassigned());
    }

    @Override
    public void start() {
        context.metricGroup()
                .setUnassignedSplitsGauge(() -> unassigned == null ? 0L : unassigned.size());
        if (unassigned == null) {
            startup.run(this::plan, this::planned);
        }
    }

    /** Holds the connection only while it runs, since Flink may close an enumerator too late. */
    private List<S> plan() throws IOException {
        try (Connection connection = scan.connect()) {
            return scan.plan(connection);
        }
    }

    private void planned(List<S> splits) {
        unassigned = new ArrayDeque<>(splits);
        assign();
    }

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {
        asking.add(subtask);
        assign();
    }

    private void assign() {
        ArrayDeque<S> splits = unassigned;
        if (splits == null) {
            return;
        }
        asking.retainAll(context.registeredReaders().keySet());
        for (int subtask : asking) {
            if (splits.isEmpty()) {
                context.signalNoMoreSplits(subtask);
            } else {
                context.assignSplit(splits.removeFirst(), subtask);
            }
        }
        asking.clear();
    }

    @Override
    public void addSplitsBack(List<S> splits, int subtask) {
        asking.remove(subtask);
        splits.forEach(split -> requireNonNull(unassigned).addFirst(split));
    }

    @Override
    public void addReader(int subtask) {
        startup.notifyReader(subtask);
    }

    @Override
    public ScanState<S> snapshotState(long checkpointId) {
        startup.onSnapshot();
        ArrayDeque<S> splits = unassigned;
        return new ScanState<>(splits == null ? null : new ArrayList<>(splits));
    }

    @Override
    public void close() {}
}
