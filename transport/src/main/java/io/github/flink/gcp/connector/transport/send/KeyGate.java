package io.github.flink.gcp.connector.transport.send;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Lets one record per key into the batches, until it is settled. Later ones wait here, and follow
 * merged into one, so that a busy key is not held to a record per round trip. Every key with a
 * backlog thus has a record in some batch. Owned by the engine's thread.
 */
final class KeyGate<D> {
    /**
     * Keys share this many slots, so that the bits stay in the CPU's cache; an exact set cost a
     * third of a write. With 100,000 records in flight, one in twenty waits a round trip for
     * another key.
     */
    private static final int SLOTS = 1 << 21;

    // What one merged record may hold, and so what a key moves per round trip.
    private static final int MOST_PARTS = 32_768;
    private static final int MOST_MERGED_BYTES = 4_000_000;

    /** The limit starts here, doubles with each success and halves with each refusal. */
    private static final int FIRST_PARTS = 4096;

    /** A backlog is at most a few merged records, so that a flush ends soon even among refusals. */
    private static final int ROUNDS_TO_DRAIN = 3;

    private static final int ALWAYS_WAITING = 1024;

    /** Heap for a waiting copy beside its bytes. */
    private static final int COPY_OVERHEAD_BYTES = 216;

    private static final int LONGEST_BACKLOG_BYTES = 20 << 20;

    /** Records that cannot be merged take a round trip each. */
    private static final int MOST_SEPARATE_RECORDS = 64;

    private final Accumulator<D> accumulator;
    private final BufferPool pool;
    private final BitSet busy = new BitSet(0);

    /** The slots that have a backlog, which spares the others a look into the map. */
    private final BitSet backlogged = new BitSet(0);

    private final Map<Integer, Backlog> backlogs = new HashMap<>();
    private long waitingRecords;

    KeyGate(Accumulator<D> accumulator, BufferPool pool) {
        this.accumulator = accumulator;
        this.pool = pool;
    }

    /** Returns how many records are here beyond the one per key that batches count. */
    long waitingRecords() {
        return waitingRecords;
    }

    /** Takes the key if it is free. The caller must then put the record into a batch. */
    boolean enter(long key) {
        boolean free = !busy.get(slotOf(key));
        if (busy.isEmpty()) {
            // A last bit that stays keeps each BitSet from searching for its end.
            busy.set(SLOTS);
            backlogged.set(SLOTS);
        }
        busy.set(slotOf(key));
        return free;
    }

    private static int slotOf(long key) {
        return (int) key & (SLOTS - 1);
    }

    /** Returns whether the key is free, or the record has room to wait for it. */
    boolean hasRoom(KeyedRecord<D> record) {
        Backlog backlog = backlogs.get(slotOf(record.keyHash()));
        return !busy.get(slotOf(record.keyHash()))
                || (pool.hasRoom(heapOf(record) + reserveOf(record))
                        && (backlog == null || !backlog.isFull()));
    }

    /** Keeps a copy of a record whose key is taken. */
    void hold(KeyedRecord<D> record, long sequenceNumber) {
        long key = record.keyHash();
        backlogged.set(slotOf(key));
        backlogs.computeIfAbsent(slotOf(key), unused -> new Backlog())
                .add(record.copy(), sequenceNumber);
    }

    /** Passes a key on, once its record is settled. Returns how many records that stood for. */
    int leave(long key) {
        if (!backlogged.get(slotOf(key))) {
            busy.clear(slotOf(key));
            return 1;
        }
        Backlog backlog = requireNonNull(backlogs.get(slotOf(key)));
        int settled = backlog.removeSent();
        if (backlog.records.isEmpty()) {
            backlogs.remove(slotOf(key));
            backlogged.clear(slotOf(key));
            busy.clear(slotOf(key));
        } else {
            backlog.records.forEach(KeyedRecord::movedUp);
            backlog.send();
        }
        return settled;
    }

    /** If a key's refused record was a merged one, sends its first half and returns true. */
    boolean split(long key) {
        Backlog backlog = backlogs.get(slotOf(key));
        if (backlog == null || backlog.sent <= 1) {
            return false;
        }
        backlog.mostParts = backlog.sent / 2;

        waitingRecords++;
        backlog.send();
        return true;
    }

    private static long heapOf(KeyedRecord<?> record) {
        return (long) record.size() + COPY_OVERHEAD_BYTES;
    }

    /**
     * What a waiting record keeps free for the batch that it may open, since it cannot wait for
     * room then.
     */
    private static long reserveOf(KeyedRecord<?> record) {
        return (long) record.size() + Batch.overheadFor(null) + Batch.KEY_BYTES;
    }

    private final class Backlog {
        final ArrayDeque<KeyedRecord<D>> records = new ArrayDeque<>(2);

        /** Parallel to {@link #records}. */
        private final ArrayDeque<Long> sequenceNumbers = new ArrayDeque<>(2);

        /** How many of the first records are in a batch. They stay, in case that is refused. */
        int sent;

        int mostParts = FIRST_PARTS;
        private long bytes;
        private long lent;

        /** How many neighbours in the queue cannot be merged. */
        private int breaks;

        boolean isFull() {
            return bytes >= LONGEST_BACKLOG_BYTES
                    || breaks >= MOST_SEPARATE_RECORDS
                    || records.size() >= Math.max(ALWAYS_WAITING, ROUNDS_TO_DRAIN * mostParts);
        }

        void add(KeyedRecord<D> record, long sequenceNumber) {
            sequenceNumbers.addLast(sequenceNumber);
            breaks += records.isEmpty() || records.getLast().joins(record) ? 0 : 1;
            records.addLast(record);
            bytes += heapOf(record);
            pool.charge(heapOf(record) + reserveOf(record));
            waitingRecords++;
        }

        /** Returns how many records were settled. The key's first was never kept here. */
        int removeSent() {
            for (int i = 0; i < sent; i++) {
                KeyedRecord<D> record = records.removeFirst();
                sequenceNumbers.removeFirst();
                breaks -= records.isEmpty() || record.joins(records.getFirst()) ? 0 : 1;
                bytes -= heapOf(record);
                pool.charge(-heapOf(record) - reserveOf(record));
            }
            lend(0);
            mostParts = Math.min(MOST_PARTS, mostParts + sent);
            waitingRecords -= Math.max(0, sent - 1);
            return Math.max(1, sent);
        }

        void send() {
            List<KeyedRecord<D>> parts = new ArrayList<>();
            KeyedRecord<D> first = records.getFirst();
            long size = 0;
            long weight = 0;
            for (KeyedRecord<D> next : records) {
                size += next.size();
                weight += next.weight();
                if (!parts.isEmpty()
                        && (parts.size() == mostParts
                                || size > MOST_MERGED_BYTES
                                || !accumulator.fitsOneCall(size, weight)
                                || !first.joins(next))) {
                    break;
                }
                parts.add(next);
            }
            sent = parts.size();
            waitingRecords--;
            KeyedRecord<D> joined = first.join(parts);
            lend(reserveOf(joined));
            // A merged record is split before it is rejected, so its first number is enough.
            accumulator.put(joined, sequenceNumbers.getFirst());
        }

        /**
         * Leaves this much of the reserve to the batch that carries the first records, in place of
         * the last loan.
         */
        private void lend(long amount) {
            pool.charge(lent - amount);
            lent = amount;
        }
    }
}
