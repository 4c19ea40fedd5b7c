package io.github.flink.gcp.connector.transport.send;

import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gathers records into batches within the byte budget, and hands the batches out in an order that
 * keeps each key's. It knows nothing of time or calls. Owned by the engine's thread.
 */
final class Accumulator<D> {
    /** A key moves one batch per round trip, so a longer queue would only delay checkpoints. */
    private static final int MAX_WAITING_PER_KEY = 4;

    private final Protocol<D> protocol;
    private final BufferPool pool;
    private final int maxRecords;
    private final int maxBytes;
    private final int maxWeight;
    private final boolean tracksSequenceNumbers;
    private final Map<D, Lane.Target<D>> targets = new HashMap<>();

    /** Sealed batches that may be sent. */
    private final ArrayDeque<Batch<D>> ready = new ArrayDeque<>();

    /** Lanes that have an open batch and are not muted, oldest first. */
    private final Set<Lane<D>> lingering = new LinkedHashSet<>();

    private Lane.@Nullable Target<D> lastTarget;
    private @Nullable Lane<D> lastLane;

    private int batches;
    private long records;

    Accumulator(Protocol<D> protocol, BufferPool pool, boolean tracksSequenceNumbers) {
        this.tracksSequenceNumbers = tracksSequenceNumbers;
        this.protocol = protocol;
        this.pool = pool;
        this.maxRecords = protocol.maxBatchRecords();
        this.maxWeight = protocol.maxBatchWeight();
        this.maxBytes = Math.min(protocol.maxBatchBytes(), BufferPool.LARGEST);
    }

    /** Returns the number of batches that are not settled, wherever they are. */
    int batches() {
        return batches;
    }

    long records() {
        return records;
    }

    int lingeringBatches() {
        return lingering.size();
    }

    /**
     * Counts a record into the open batch of its lane, or returns null if it does not fit there
     * with {@code extra} bytes of budget.
     */
    @Nullable WireBuffer append(
            D destination,
            @Nullable String key,
            int size,
            int weight,
            int extra,
            long sequenceNumber) {
        Lane<D> lane = find(destination, key);
        Batch<D> batch = lane == null ? null : lane.open;
        if (batch == null) {
            return null;
        }
        int needed = batch.bytes.size() + size;
        if (batch.records == maxRecords
                || needed > maxBytes
                || (long) batch.weight + weight > maxWeight
                || (size > batch.bytes.room() && !grow(batch.bytes, needed, extra))
                || (extra > 0 && !pool.hasRoom(extra))) {
            seal(batch.lane);
            return null;
        }
        batch.records++;
        batch.weight += weight;
        records++;
        addSequenceNumber(batch, sequenceNumber);
        return batch.bytes;
    }

    private void addSequenceNumber(Batch<D> batch, long sequenceNumber) {
        if (tracksSequenceNumbers) {
            batch.addSequenceNumber(sequenceNumber);
            pool.charge(Long.BYTES);
        }
    }

    /**
     * Returns whether the service takes so much at once, which may be more than a shared batch
     * holds.
     */
    boolean fitsOneCall(long bytes, long weight) {
        return bytes <= protocol.maxBatchBytes() && weight <= maxWeight;
    }

    /** Adds a record to its open batch, or returns false if it does not fit. */
    boolean tryPut(KeyedRecord<D> record, long sequenceNumber) {
        if (append(
                        record.destination(),
                        null,
                        record.size(),
                        record.weight(),
                        Batch.KEY_BYTES,
                        sequenceNumber)
                == null) {
            return false;
        }
        write(record, requireNonNull(requireNonNull(lastLane).open));
        return true;
    }

    /** Adds a record for which the caller has made room. */
    void put(KeyedRecord<D> record, long sequenceNumber) {
        if (!tryPut(record, sequenceNumber)) {
            Batch<D> batch = open(record.destination(), null, record.size(), sequenceNumber);
            batch.weight = record.weight();
            write(record, batch);
        }
    }

    private void write(KeyedRecord<D> record, Batch<D> batch) {
        record.writeTo(batch.bytes);
        batch.addKey(record.keyHash());
        pool.charge(Batch.KEY_BYTES);
    }

    private boolean grow(WireBuffer bytes, int needed, int extra) {
        byte[] old = bytes.array();
        if (!pool.hasRoom((long) BufferPool.capacityFor(needed) - old.length + extra)) {
            return false;
        }
        pool.recycle(old);
        bytes.moveTo(pool.take(needed));
        return true;
    }

    /** Returns whether a new batch fits. A record larger than the budget fits once it is alone. */
    boolean canOpen(D destination, @Nullable String key, int size) {
        Lane<D> lane = find(destination, key);
        return batches == 0
                || ((lane == null || lane.waiting.size() < MAX_WAITING_PER_KEY)
                        && hasRoomForBatch(firstCapacity(lane, size), key));
    }

    private boolean hasRoomForBatch(int capacity, @Nullable String key) {
        return pool.hasRoom((long) capacity + Batch.overheadFor(key) + Batch.KEY_BYTES);
    }

    /** Starts a batch with one record. The lane has no open batch. */
    Batch<D> open(D destination, @Nullable String key, int size, long sequenceNumber) {
        Lane<D> lane = find(destination, key);
        int capacity = firstCapacity(lane, size);
        byte[] storage =
                hasRoomForBatch(capacity, key) ? pool.take(capacity) : pool.takeExactly(size);
        if (lane == null) {
            Lane.Target<D> target =
                    targets.computeIfAbsent(
                            destination, d -> new Lane.Target<>(d, protocol.route(d)));
            lane = new Lane<>(target, key);
            target.lanes.put(key, lane);
        }
        Batch<D> batch = new Batch<>(lane, storage);
        batch.records = 1;
        register(batch);
        addSequenceNumber(batch, sequenceNumber);
        lane.open = batch;
        if (maxRecords == 1) {
            seal(lane);
        } else if (!lane.muted) {
            lingering.add(lane);
        }
        return batch;
    }

    private int firstCapacity(@Nullable Lane<D> lane, int size) {
        boolean likeLast = lane != null && maxRecords > 1 && lane.lastBatchBytes <= maxBytes;
        return BufferPool.capacityFor(
                likeLast ? Math.max(size, requireNonNull(lane).lastBatchBytes) : size);
    }

    @SuppressWarnings("ReferenceEquality") // Only a shortcut past the maps.
    private @Nullable Lane<D> find(D destination, @Nullable String key) {
        Lane<D> lane = lastLane;
        if (lane != null && lane.target.destination == destination && lane.key == key) {
            return lane;
        }
        Lane.Target<D> target = lastTarget;
        if (target == null || target.destination != destination) {
            target = targets.get(destination);
            lastTarget = target;
        }
        lastLane = target == null ? null : target.lanes.get(key);
        return lastLane;
    }

    private void seal(Lane<D> lane) {
        Batch<D> batch = requireNonNull(lane.open);
        lane.open = null;
        lane.lastBatchBytes = batch.bytes.size();
        lingering.remove(lane);
        if (lane.muted) {
            lane.waiting.addLast(batch);
        } else {
            lane.muted = lane.key != null;
            ready.addLast(batch);
        }
    }

    /** Seals the batch that has been open longest. There must be one. */
    void sealOldest() {
        seal(lingering.iterator().next());
    }

    @Nullable Batch<D> peekReady() {
        return ready.peekFirst();
    }

    void removeReady() {
        ready.removeFirst();
    }

    /** Replaces a batch that is out with parts of it, which go next and never wait for budget. */
    void replace(Batch<D> batch, List<Batch<D>> parts) {
        release(batch);
        for (int i = parts.size() - 1; i >= 0; i--) {
            Batch<D> part = parts.get(i);
            adopt(part);
            (i > 0 && batch.lane.muted ? batch.lane.waiting : ready).addFirst(part);
        }
    }

    /** Replaces a batch that is out with a part of it that stays out. */
    void shrink(Batch<D> batch, Batch<D> rest) {
        release(batch);
        adopt(rest);
    }

    private void adopt(Batch<D> part) {
        pool.charge(part.bytes.array().length);
        register(part);
    }

    /** Forgets a batch that is out, and lets the next of its key go. */
    void settle(Batch<D> batch) {
        release(batch);
        Lane<D> lane = batch.lane;
        Batch<D> next = lane.waiting.pollFirst();
        if (next != null) {
            ready.addLast(next);
        } else if (lane.batches == 0) {
            remove(lane);
        } else if (lane.muted) {
            lane.muted = false;
            lingering.add(lane);
        }
    }

    private void remove(Lane<D> lane) {
        lane.target.lanes.remove(lane.key);
        lastLane = null;
        if (lane.target.lanes.isEmpty()) {
            targets.remove(lane.target.destination);
            lastTarget = null;
        }
    }

    private void register(Batch<D> batch) {
        batches++;
        batch.lane.batches++;
        records += batch.records;
        pool.charge(batch.overhead());
    }

    private void release(Batch<D> batch) {
        batches--;
        batch.lane.batches--;
        records -= batch.records;
        pool.charge(-batch.overhead());
        if (batch.failures == 0) {
            pool.recycle(batch.bytes.array());
        } else {
            pool.charge(-batch.bytes.array().length);
        }
    }
}
