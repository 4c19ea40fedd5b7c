package io.github.flink.gcp.connector.base.source;

import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.transport.Connection;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.concurrent.Semaphore;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.io.GenericInputFormat;
import org.apache.flink.api.common.io.NonParallelInput;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.GenericInputSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Scan} in the only form that Flink's full lookup cache can load. It is one input split:
 * given several, the cache shares a serializer between threads, and fails on a single CPU.
 */
@Internal
public final class ScanInputFormat<T, S extends SourceSplit> extends GenericInputFormat<T>
        implements NonParallelInput {
    private static final long serialVersionUID = 1L;

    private final Scan<T, S> scan;
    private transient @Nullable Reading reading;

    public ScanInputFormat(Scan<T, S> scan) {
        this.scan = scan;
    }

    @Override
    public void open(GenericInputSplit whole) throws IOException {
        reading = new Reading(scan.connect());
        reading.splits.addAll(scan.plan(reading.connection));
    }

    @Override
    public boolean reachedEnd() throws IOException {
        try {
            return !requireNonNull(reading).awaitRecord();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while loading the lookup cache");
        }
    }

    @Override
    public T nextRecord(T reuse) {
        return requireNonNull(reading).records.removeFirst();
    }

    @Override
    public void close() {
        if (reading != null) {
            reading.close();
            reading = null;
        }
    }

    private final class Reading implements Collector<T> {
        final Connection connection;
        final ArrayDeque<S> splits = new ArrayDeque<>();
        final ArrayDeque<T> records = new ArrayDeque<>();
        private final Semaphore news = new Semaphore(0);
        private final Counter bytes = new SimpleCounter();
        private @Nullable SplitFetcher<T, S, ?, ?> fetcher;

        Reading(Connection connection) {
            this.connection = connection;
        }

        /** The fetcher's stall limit bounds the wait. */
        boolean awaitRecord() throws IOException, InterruptedException {
            while (records.isEmpty() && (fetcher != null || !splits.isEmpty())) {
                if (fetcher == null) {
                    fetcher =
                            new SplitFetcher<>(
                                    scan.read(splits.removeFirst()),
                                    connection,
                                    scan.settings(),
                                    news::release);
                    fetcher.start();
                }
                InputStatus status = fetcher.emitNext(this, bytes);
                if (status == InputStatus.END_OF_INPUT) {
                    fetcher.close();
                    fetcher = null;
                } else if (status == InputStatus.NOTHING_AVAILABLE) {
                    news.acquire();
                }
            }
            return !records.isEmpty();
        }

        @Override
        public void collect(T record) {
            records.addLast(record);
        }

        @Override
        public void close() {
            if (fetcher != null) {
                fetcher.close();
            }
            connection.close();
        }
    }
}
