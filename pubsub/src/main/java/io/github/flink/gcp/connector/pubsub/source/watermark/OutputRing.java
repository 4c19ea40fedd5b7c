package io.github.flink.gcp.connector.pubsub.source.watermark;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.jspecify.annotations.Nullable;

/**
 * The split outputs through which one subscription's records are emitted in turn. Flink gives each
 * output its own watermark generator, so an output that gets no more records retains the watermark
 * that the user's strategy had at that point. The output is <i>safe</i> once every message that was
 * published before its records has been emitted. Owned by the task thread.
 */
final class OutputRing<T> {
    /** Bounds the generators and metric groups. More outputs give smaller watermark steps. */
    private static final int MAX_OUTPUTS = 12;

    private record Split<T>(String id, SourceOutput<T> output) {}

    /** An output that is safe when the bound on publish times reaches {@code safeMillis}. */
    private record Sealed<T>(Split<T> split, long safeMillis, long sealedMillis) {}

    final String splitId;
    private final List<Split<T>> splits = new ArrayList<>();
    private final ArrayDeque<Split<T>> free = new ArrayDeque<>();

    /** Oldest first. */
    private final List<Sealed<T>> sealed = new ArrayList<>();

    private @Nullable Split<T> current;
    private @Nullable Split<T> safe;
    private String lastUsedId;
    private long maxPublishMillis = Long.MIN_VALUE;

    OutputRing(String splitId) {
        this.splitId = splitId;
        this.lastUsedId = splitId;
    }

    /** Takes over the output that Flink creates for the subscription's split. */
    void open(ReaderOutput<T> output) {
        if (splits.isEmpty()) {
            createSplit(output);
        }
    }

    private void createSplit(ReaderOutput<T> output) {
        String id = splits.isEmpty() ? splitId : splitId + "#" + splits.size();
        Split<T> split = new Split<>(id, output.createOutputForSplit(id));
        splits.add(split);
        free.add(split);
    }

    SourceOutput<T> getOutput(ReaderOutput<T> output, long publishMillis) {
        maxPublishMillis = Math.max(maxPublishMillis, publishMillis);
        if (current == null) {
            current = takeSplit(output);
            lastUsedId = current.id;
        }
        return current.output;
    }

    /** Without a free output, reuses the sealed one whose loss leaves the shortest step. */
    private Split<T> takeSplit(ReaderOutput<T> output) {
        if (free.isEmpty() && splits.size() < MAX_OUTPUTS) {
            createSplit(output);
        }
        if (!free.isEmpty()) {
            return free.remove();
        }
        // The oldest is never reused, so that the watermark keeps advancing.
        int best = 1;
        for (int index = 2; index < sealed.size() - 1; index++) {
            if (getStepMillisWithout(index) <= getStepMillisWithout(best)) {
                best = index;
            }
        }
        return sealed.remove(best).split;
    }

    private long getStepMillisWithout(int index) {
        return sealed.get(index + 1).sealedMillis - sealed.get(index - 1).sealedMillis;
    }

    /** Sends the next record through another output. */
    void sealCurrent(long nowMillis) {
        if (current != null) {
            // A publish time ahead of our clock must not keep the output unsafe.
            sealed.add(new Sealed<>(current, Math.min(maxPublishMillis, nowMillis), nowMillis));
            current = null;
        }
    }

    /**
     * Moves to the next output if {@code publishBound} makes it safe, and returns whether it does.
     */
    boolean advance(long publishBound) {
        if (sealed.isEmpty() || sealed.get(0).safeMillis > publishBound) {
            return false;
        }
        if (safe != null) {
            free.add(safe);
        }
        safe = sealed.remove(0).split;
        return true;
    }

    boolean hasSafeOutput() {
        return safe != null;
    }

    boolean hasUnsafeOutput() {
        return current != null || !sealed.isEmpty();
    }

    /**
     * Marks every output idle but the newest safe one. Those in {@code pausedSplits} stay active:
     * they are ahead of what alignment allows anyway, and Flink would log a warning for each.
     */
    void selectSafeOutput(Set<String> pausedSplits) {
        for (Split<T> split : splits) {
            if (split.equals(safe)) {
                split.output.markActive();
            } else if (!pausedSplits.contains(split.id)) {
                split.output.markIdle();
            }
        }
    }

    void markActive() {
        splits.forEach(split -> split.output.markActive());
    }

    void markIdle() {
        splits.forEach(split -> split.output.markIdle());
    }

    boolean isLastUsedOutputIn(Set<String> splitIds) {
        return splitIds.contains(lastUsedId);
    }

    /** Releases all outputs, unless one is paused: Flink 1.20 would later resume it, and fail. */
    void release(ReaderOutput<T> output, Set<String> pausedSplits) {
        if (splits.stream().noneMatch(split -> pausedSplits.contains(split.id))) {
            splits.forEach(split -> output.releaseOutputForSplit(split.id));
            splits.clear();
            free.clear();
            safe = null;
        }
    }
}
