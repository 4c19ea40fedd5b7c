package io.github.flink.gcp.connector.base.source;

import io.github.flink.gcp.connector.base.CommonMetric;
import io.github.flink.gcp.connector.base.FirstStart;
import io.github.flink.gcp.connector.transport.Connection;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** Reads one split after another, and asks for the next when it has none. On the task thread. */
@Internal
public final class ScanReader<T, S extends SourceSplit> implements SourceReader<T, S> {
    private final Scan<T, S> scan;
    private final SourceReaderContext context;
    private final Connection connection;
    private final Counter recordsIn;
    private final Counter bytesIn;
    private final ArrayDeque<S> waiting = new ArrayDeque<>();

    private final Availability available = new Availability();

    private volatile @Nullable Reading current;
    private final FirstStart firstStart = new FirstStart(true);
    private boolean started;
    private boolean requested;
    private boolean noMoreSplits;
    private long recordsLeft;

    /** Takes over the connection. */
    public ScanReader(Scan<T, S> scan, SourceReaderContext context, Connection connection) {
        this.scan = scan;
        this.context = context;
        this.connection = connection;
        this.recordsLeft = scan.limit();
        this.recordsIn = context.metricGroup().getIOMetricGroup().getNumRecordsInCounter();
        this.bytesIn = context.metricGroup().getIOMetricGroup().getNumBytesInCounter();
        CommonMetric.OLDEST_UNANSWERED_MILLIS.gauge(
                context.metricGroup(),
                () -> {
                    Reading reading = current;
                    return reading == null
                            ? 0
                            : TimeUnit.NANOSECONDS.toMillis(reading.fetcher.stalledNanos());
                });
    }

    @Override
    public void start() {
        started = true;
    }

    @Override
    public void handleSourceEvents(SourceEvent event) {
        if (event instanceof FirstStart.EndedEvent) {
            firstStart.end();
        }
    }

    @Override
    public InputStatus pollNext(ReaderOutput<T> output) throws IOException {
        InputStatus status = emitNext(output);
        if (status == InputStatus.NOTHING_AVAILABLE && available.rearm()) {
            status = emitNext(output);
            if (status == InputStatus.MORE_AVAILABLE) {
                // After backpressure, Flink may ask the future instead of polling.
                available.wake();
            }
        }
        return status;
    }

    private InputStatus emitNext(ReaderOutput<T> output) throws IOException {
        Reading reading = current;
        if (recordsLeft <= 0) {
            return InputStatus.END_OF_INPUT;
        }
        if (reading == null) {
            return nextSplit(output);
        }
        try {
            InputStatus status =
                    reading.paused
                            ? InputStatus.NOTHING_AVAILABLE
                            : reading.fetcher.emitNext(reading, bytesIn);
            if (status != InputStatus.END_OF_INPUT) {
                return status;
            }
        } catch (IOException e) {
            // A restart without a checkpoint would plan anew, and silently read other data.
            throw firstStart.escalate(e);
        }
        reading.close();
        output.releaseOutputForSplit(reading.splitId);
        current = null;
        return InputStatus.MORE_AVAILABLE;
    }

    private InputStatus nextSplit(ReaderOutput<T> output) {
        S split = waiting.pollFirst();
        if (split != null) {
            current = new Reading(split, output.createOutputForSplit(split.splitId()));
            return InputStatus.MORE_AVAILABLE;
        }
        if (noMoreSplits) {
            return InputStatus.END_OF_INPUT;
        }
        if (!requested) {
            requested = true;
            context.sendSplitRequest();
        }
        return InputStatus.NOTHING_AVAILABLE;
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
        return available.future();
    }

    @Override
    public void addSplits(List<S> splits) {
        if (!started) {
            // Only restored splits come before the start.
            firstStart.end();
        }
        waiting.addAll(splits);
        requested = false;
        available.wake();
    }

    @Override
    public void notifyNoMoreSplits() {
        noMoreSplits = true;
        available.wake();
    }

    @Override
    public void pauseOrResumeSplits(Collection<String> toPause, Collection<String> toResume) {
        Reading reading = current;
        if (reading != null) {
            reading.paused =
                    toPause.contains(reading.splitId)
                            || (reading.paused && !toResume.contains(reading.splitId));
        }
        available.wake();
    }

    @Override
    public List<S> snapshotState(long checkpointId) {
        firstStart.end();
        Reading reading = current;
        List<S> splits = new ArrayList<>(waiting);
        if (reading != null) {
            splits.add(0, reading.fetcher.call.remainder());
        }
        return splits;
    }

    @Override
    public void close() {
        Reading reading = current;
        if (reading != null) {
            reading.close();
        }
        connection.close();
    }

    private final class Reading implements Collector<T> {
        final String splitId;
        final SplitFetcher<T, S, ?, ?> fetcher;
        private final SourceOutput<T> output;
        boolean paused;

        Reading(S split, SourceOutput<T> output) {
            this.splitId = split.splitId();
            this.output = output;
            this.fetcher =
                    new SplitFetcher<>(
                            scan.read(split), connection, scan.settings(), available::wake);
            fetcher.start();
        }

        @Override
        public void collect(T record) {
            recordsIn.inc();
            recordsLeft--;
            output.collect(record);
        }

        @Override
        public void close() {
            fetcher.close();
        }
    }
}
