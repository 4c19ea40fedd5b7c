package io.github.flink.gcp.connector.pubsub.source.deduplication;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableMap;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.PubSubMetric;
import io.github.flink.gcp.connector.transport.ClockOverride;
import io.github.flink.gcp.connector.transport.MemoryShare;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Passes on the first record of each identity. Its input is keyed by bucket, and Flink's state is
 * touched once per chunk, never per record.
 */
final class Deduplicator<T> extends AbstractStreamOperator<T>
        implements OneInputStreamOperator<Tuple4<Integer, Long, Long, T>, T>, RecentIds.Store {
    private static final long serialVersionUID = 1L;
    private static final Logger LOGGER = LoggerFactory.getLogger(Deduplicator.class);
    private static final String STATE = "pubsub-recent-ids";

    /** The ids since the last seal take at most this part of the memory. */
    private static final int OPEN_PART = 8;

    private final Settings settings;
    private transient @Nullable MapState<Long, byte[]> chunks;
    private transient @Nullable RecentIds ids;
    private transient @Nullable MemoryShare share;
    private transient @Nullable Counter repeats;
    private transient @Nullable Counter forgottenEarly;
    private transient long mostOpenBytes;
    private transient boolean evictionDue;

    Deduplicator(Settings settings) {
        this.settings = settings;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        super.initializeState(context);
        chunks =
                context.getKeyedStateStore()
                        .getMapState(
                                new MapStateDescriptor<>(
                                        STATE,
                                        LongSerializer.INSTANCE,
                                        BytePrimitiveArraySerializer.INSTANCE));
        ids = new RecentIds(this, settings.require(DeduplicationOptions.WINDOW), getNowMillis());
        share =
                settings.has(DeduplicationOptions.MAX_BYTES)
                        ? null
                        : new MemoryShare(MemoryShare.Pool.UNACKNOWLEDGED);
        List<Integer> buckets;
        try (Stream<Integer> keys =
                this.<Integer>getKeyedStateBackend().getKeys(STATE, VoidNamespace.INSTANCE)) {
            buckets = keys.toList();
        }
        for (int bucket : buckets) {
            for (Map.Entry<Long, byte[]> chunk :
                    ImmutableMap.copyOf(chunksOf(bucket).entries()).entrySet()) {
                ids.restore(bucket, chunk.getKey(), chunk.getValue(), mostBytes());
            }
        }
    }

    @Override
    public void open() throws Exception {
        super.open();

        mostOpenBytes = mostBytes() / OPEN_PART;
        repeats = PubSubMetric.REDELIVERIES_SUPPRESSED.counter(getMetricGroup());
        forgottenEarly = PubSubMetric.IDS_FORGOTTEN_EARLY.counter(getMetricGroup());
        PubSubMetric.REMEMBERED_BYTES.gauge(getMetricGroup(), requireNonNull(ids)::heapBytes);
    }

    private static long getNowMillis() {
        return ClockOverride.getCurrent().wallClock().millis();
    }

    private long mostBytes() {
        return share != null
                ? share.bytes()
                : settings.require(DeduplicationOptions.MAX_BYTES).getBytes();
    }

    @Override
    public void processElement(StreamRecord<Tuple4<Integer, Long, Long, T>> element)
            throws Exception {
        Tuple4<Integer, Long, Long, T> record = element.getValue();
        RecentIds recent = requireNonNull(ids);
        if (evictionDue) {
            evictionDue = false;
            recent.evictExpired(RecordHeader.getPublishBoundMillis(record.f0, getNowMillis()));
        }
        if (!recent.add(RecordHeader.getBucket(record.f0), record.f1, record.f2)) {
            requireNonNull(repeats).inc();
            return;
        }
        output.collect(element.replace(record.f3));
        if (recent.openBytes() >= mostOpenBytes) {
            seal();
        }
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        super.snapshotState(context);
        seal();
    }

    private void seal() throws Exception {
        evictionDue = true;
        long most = mostBytes();
        mostOpenBytes = most / OPEN_PART;
        long early = requireNonNull(ids).seal(getNowMillis(), most - mostOpenBytes);
        Counter total = requireNonNull(forgottenEarly);
        if (early > 0 && total.getCount() == 0) {
            LOGGER.warn(
                    "The ids of the last {} s, or of a backlog, do not fit in {} bytes, so the oldest are forgotten early and their repeats pass. Raise {} or the parallelism, or shorten {}.",
                    settings.require(DeduplicationOptions.WINDOW).toSeconds(),
                    most,
                    settings.nameOf(DeduplicationOptions.MAX_BYTES),
                    settings.nameOf(DeduplicationOptions.WINDOW));
        }
        total.inc(early);
    }

    private MapState<Long, byte[]> chunksOf(int bucket) {
        setCurrentKey(bucket);
        return requireNonNull(chunks);
    }

    @Override
    public void put(int bucket, long millis, byte[] chunk) throws Exception {
        chunksOf(bucket).put(millis, chunk);
    }

    @Override
    public void remove(int bucket, long millis) throws Exception {
        chunksOf(bucket).remove(millis);
    }

    @Override
    public void close() throws Exception {
        if (share != null) {
            share.close();
        }
        super.close();
    }
}
