package io.github.flink.gcp.connector.transport.send;

import static com.google.common.base.Preconditions.checkState;

import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Encoded records that travel in one call. Owned by the engine's thread. */
final class Batch<D> {
    /** Heap for the batch itself, its lane and its call. */
    private static final int OVERHEAD_BYTES = 512;

    /** Heap for a key here and in the gate. */
    static final int KEY_BYTES = 32;

    private static final long[] NO_VALUES = {};

    final Lane<D> lane;
    final WireBuffer bytes;
    int records;
    int weight;
    Protocol.Route route;

    /** The hash of each record's key, if they are {@link KeyedRecord}s. */
    long[] keys = NO_VALUES;

    /** The sequence number of each record, if the engine tracks them. */
    long[] sequenceNumbers = NO_VALUES;

    /** After a failed attempt gRPC may still read the bytes, so they are never reused. */
    int failures;

    /** Time spent in failed attempts and their backoff. Time that the owner was busy is not. */
    long stalledNanos;

    /** The part of that for which the answer was one to be borne only briefly. */
    long impatientNanos;

    @Nullable Outcome lastOutcome;
    long firstSentAt;
    long sentAt;
    long retryAt;

    /** Set by the I/O thread, before the owner hears of it. */
    volatile boolean accepted;

    Batch(Lane<D> lane, byte[] storage) {
        this.lane = lane;
        this.route = lane.target.route;
        this.bytes = new WireBuffer(storage);
    }

    static int overheadFor(@Nullable String key) {
        return OVERHEAD_BYTES + (key == null ? 0 : 2 * key.length());
    }

    boolean isKeyed() {
        return keys.length > 0;
    }

    /** Returns the heap that the batch takes beside its bytes. */
    long overhead() {
        return overheadFor(lane.key)
                + (isKeyed() ? (long) records * KEY_BYTES : 0)
                + (sequenceNumbers.length > 0 ? (long) records * Long.BYTES : 0);
    }

    /** Notes the key of the record that was counted last. */
    void addKey(long key) {
        keys = setLast(keys, key);
    }

    /** Sets the sequence number of the record that was counted last. */
    void addSequenceNumber(long sequenceNumber) {
        sequenceNumbers = setLast(sequenceNumbers, sequenceNumber);
    }

    /** Returns 0 unless the engine tracks sequence numbers. */
    long getSequenceNumber(int index) {
        return sequenceNumbers.length > 0 ? sequenceNumbers[index] : 0;
    }

    private long[] setLast(long[] values, long value) {
        long[] result =
                records <= values.length
                        ? values
                        : Arrays.copyOf(
                                values,
                                Math.max(
                                        records,
                                        Math.min(
                                                8 * values.length,
                                                values.length
                                                        + Math.max(1024, values.length / 2))));
        result[records - 1] = value;
        return result;
    }

    D destination() {
        return lane.target.destination;
    }

    /** Returns the two halves, or a copy of a single record. */
    List<Batch<D>> halves() {
        Batch<D> second = select(i -> i >= records / 2);
        return records == 1 ? List.of(second) : List.of(select(i -> i < records / 2), second);
    }

    /** Returns the records that have not arrived, with the history of their attempts. */
    Batch<D> without(BitSet arrived) {
        Batch<D> rest = select(i -> !arrived.get(i));
        rest.failures = failures;
        rest.stalledNanos = stalledNanos;
        rest.impatientNanos = impatientNanos;
        rest.firstSentAt = firstSentAt;
        rest.sentAt = sentAt;
        return rest;
    }

    /** Copies the records with the chosen indexes into a batch of their own. */
    Batch<D> select(IntPredicate chosen) {
        WireBuffer kept = new WireBuffer(bytes.size());
        WireReader cursor = bytes.reader();
        int count = 0;
        for (int i = 0; i < records; i++) {
            int from = cursor.position();
            checkState(cursor.next(), "A batch holds fewer records than it counted");
            if (chosen.test(i)) {
                kept.writeRaw(bytes.array(), from, cursor.position() - from);
                count++;
            }
        }
        Batch<D> part = new Batch<>(lane, new byte[kept.size()]);
        part.bytes.writeRaw(kept);
        part.records = count;
        part.route = route;
        part.keys = selectValues(keys, chosen);
        part.sequenceNumbers = selectValues(sequenceNumbers, chosen);
        return part;
    }

    private long[] selectValues(long[] values, IntPredicate chosen) {
        return values.length == 0
                ? values
                : IntStream.range(0, records).filter(chosen).mapToLong(i -> values[i]).toArray();
    }
}
