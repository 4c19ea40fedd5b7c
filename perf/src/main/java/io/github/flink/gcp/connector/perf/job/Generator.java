package io.github.flink.gcp.connector.perf.job;

import java.io.Serializable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.core.io.InputStatus;

/** Emits prepared records round and round until the benchmark ends its input. */
final class Generator<T> extends LocalSource<T> {
    private static final long serialVersionUID = 1L;
    private static final int MOST_BYTES = 4 << 20;

    /** Few enough to be in the CPU's cache, as a record is that an operator has just made. */
    private static final int MOST_RECORDS = 128;

    static final AtomicLong GENERATED = new AtomicLong();
    static volatile boolean stopping;

    interface Records<T> extends IntFunction<T>, Serializable {}

    /** Records that must all differ, and so are made one by one. */
    interface Unique<T> extends Records<T> {}

    private final Records<T> records;
    private final int distinct;
    private final long pauseMillis;

    /** With a pause between records, each is made when it is due. */
    Generator(Records<T> records, int bytes, long pauseMillis) {
        this.records = records;
        this.distinct = Integer.highestOneBit(Math.min(MOST_RECORDS, MOST_BYTES / bytes));
        this.pauseMillis = pauseMillis;
    }

    @Override
    public SourceReader<T, NumberSequenceSplit> createReader(SourceReaderContext context) {
        Object[] prepared = IntStream.range(0, distinct).mapToObj(records).toArray();
        boolean unique = records instanceof Unique;
        return new LocalReader<>() {
            private long count;
            private CompletableFuture<Void> due = CompletableFuture.completedFuture(null);

            @Override
            @SuppressWarnings("unchecked")
            public InputStatus pollNext(ReaderOutput<T> output) {
                if (stopping) {
                    GENERATED.addAndGet(count);
                    return InputStatus.END_OF_INPUT;
                }
                if (unique) {
                    output.collect(records.apply((int) count++));
                    return InputStatus.MORE_AVAILABLE;
                }
                if (pauseMillis == 0) {
                    output.collect((T) prepared[(int) count++ & (prepared.length - 1)]);
                    return InputStatus.MORE_AVAILABLE;
                }
                if (due.isDone()) {
                    due =
                            new CompletableFuture<Void>()
                                    .completeOnTimeout(null, pauseMillis, TimeUnit.MILLISECONDS);
                    output.collect(records.apply((int) count++));
                }
                return InputStatus.NOTHING_AVAILABLE;
            }

            @Override
            public CompletableFuture<Void> isAvailable() {
                return due;
            }
        };
    }
}
