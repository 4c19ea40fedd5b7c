package io.github.flink.gcp.connector.testing;

import static com.google.common.base.Preconditions.checkState;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;

/** Passes records on, and fails once at each point that a test has armed. */
public final class Trouble<T>
        implements MapFunction<T, T>, CheckpointedFunction, CheckpointListener {
    private static final long serialVersionUID = 1L;
    private static final Set<String> ARMED = ConcurrentHashMap.newKeySet();

    private boolean sawRecord;

    public static void armAll() {
        ARMED.addAll(List.of("before the barrier", "in the checkpoint", "after the commit"));
    }

    public static Set<String> stillArmed() {
        return Set.copyOf(ARMED);
    }

    private void at(String point) {
        checkState(!sawRecord || !ARMED.remove(point), "Failing %s", point);
    }

    @Override
    public T map(T record) {
        at("before the barrier");
        sawRecord = true;
        return record;
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) {
        at("in the checkpoint");
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) {
        at("after the commit");
    }

    @Override
    public void initializeState(FunctionInitializationContext context) {}
}
