package io.github.flink.gcp.connector.base.failure;

import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import java.io.IOException;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;

/**
 * Fails a job after too many consecutive bad records: such a pipeline is broken, and dropping would
 * hide it. Records are consecutive by their sequence numbers, which count a subtask's input from 0,
 * so rejections may be reported in any order. Owned by the task thread.
 */
@Internal
public final class RejectionLimit {
    /** Beyond this, the older half is evicted. Far fewer fit among the records in flight. */
    private static final int MAX_RUNS = 1 << 16;

    private static final int UNLIMITED = -1;

    private final int maxRunLength;
    private final String optionName;

    /** For the first sequence number of each run of bad records, the number after its last. */
    private final NavigableMap<Long, Long> runEndByStart = new TreeMap<>();

    /** {@code dropsRecords} is false if bad records are stored, which needs no default limit. */
    public RejectionLimit(Settings settings, Option<Integer> option, boolean dropsRecords) {
        this.maxRunLength =
                dropsRecords || settings.has(option) ? settings.require(option) : UNLIMITED;
        this.optionName = settings.nameOf(option);
    }

    /** Defines the limit under {@code key}. */
    public static Option<Integer> createOption(String key) {
        return Option.number(
                        key,
                        100,
                        "More consecutive bad records than this in one subtask fail the job, also across restarts. -1 for no limit, which is the default if they are dead-lettered.")
                .setBy("maxConsecutiveRejections")
                .mustBe("positive, or -1", count -> count > 0 || count == UNLIMITED);
    }

    public boolean isEnabled() {
        return maxRunLength != UNLIMITED;
    }

    /** Continues the run that {@link #getTrailingRunLength} returned at a checkpoint. */
    public void restoreTrailingRun(long length) {
        runEndByStart.clear();
        if (length > 0 && isEnabled()) {
            runEndByStart.put(-length, 0L);
        }
    }

    /**
     * Counts a bad record, and throws if its run exceeds the limit.
     *
     * @param description a sentence without its period, and without any of the payload
     */
    public void addRejection(long sequenceNumber, String description, Throwable cause)
            throws IOException {
        if (!isEnabled()) {
            return;
        }
        long start = sequenceNumber - getTrailingRunLength(sequenceNumber);
        long end =
                Objects.requireNonNullElse(
                        runEndByStart.remove(sequenceNumber + 1), sequenceNumber + 1);
        if (runEndByStart.size() >= MAX_RUNS) {
            runEndByStart.headMap(Iterables.get(runEndByStart.keySet(), MAX_RUNS / 2)).clear();
        }
        runEndByStart.put(start, end);
        if (end - start > maxRunLength) {
            throw new IOException(
                    String.format(
                            "%s. That makes %d bad records in a row, and %s allows %d.",
                            description, end - start, optionName, maxRunLength),
                    BadRecordException.loggable(cause));
        }
    }

    /** Returns how many consecutive bad records directly precede {@code sequenceNumber}. */
    public long getTrailingRunLength(long sequenceNumber) {
        Map.Entry<Long, Long> run = runEndByStart.lowerEntry(sequenceNumber);
        return run != null && run.getValue() == sequenceNumber ? sequenceNumber - run.getKey() : 0;
    }
}
