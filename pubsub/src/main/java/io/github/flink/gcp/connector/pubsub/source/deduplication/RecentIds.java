package io.github.flink.gcp.connector.pubsub.source.deduplication;

import com.google.common.primitives.Bytes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Comparator;
import java.util.PriorityQueue;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/**
 * The ids that one subtask remembers. They are looked up in memory, and stored and forgotten in
 * chunks: the ids that came to one bucket at about the same time. Owned by the task thread.
 */
final class RecentIds {
    private static final int BYTES_PER_ID = 64;
    private static final int BYTES_PER_CHUNK = 200;

    /**
     * A bucket's newest chunk takes more ids while it has fewer than this, for this part of the
     * window.
     */
    private static final int SMALL_CHUNK_IDS = 64;

    private static final int GROWING_PART = 8;

    /** A stored chunk is this byte, then both halves of each id, big-endian. */
    private static final byte VERSION = 1;

    /** Where chunks last. A bucket's chunks have different times. */
    interface Store {
        void put(int bucket, long millis, byte[] chunk) throws Exception;

        void remove(int bucket, long millis) throws Exception;
    }

    private final Store store;
    private final long windowMillis;
    private final long startMillis;
    private final @Nullable IdSet[] sets = new IdSet[RecordHeader.BUCKETS];
    private final @Nullable DataOutputSerializer[] open =
            new DataOutputSerializer[RecordHeader.BUCKETS];

    /**
     * Repeats of these are on their way, so they keep half the memory, and age only from the start.
     */
    private final PriorityQueue<Chunk> restored =
            new PriorityQueue<>(Comparator.comparingLong(chunk -> chunk.millis));

    private final ArrayDeque<Chunk> fresh = new ArrayDeque<>();
    private final @Nullable Chunk[] newest = new Chunk[RecordHeader.BUCKETS];
    private long restoredBytes;
    private long freshBytes;
    private long openBytes;
    private long sealedMillis;

    RecentIds(Store store, Duration window, long startMillis) {
        this.store = store;
        this.windowMillis = window.toMillis();
        this.startMillis = startMillis;
    }

    /** Beyond {@code mostBytes}, forgets the oldest of the chunks so far. */
    void restore(int bucket, long millis, byte[] stored, long mostBytes) throws Exception {
        if (stored.length % 16 != 1 || stored[0] != VERSION) {
            throw new IOException(
                    "The stored ids of Pub/Sub's de-duplication are corrupt, or from a newer release.");
        }
        Chunk chunk = new Chunk(bucket, millis, stored);
        for (ByteBuffer ids = chunk.ids(); ids.hasRemaining(); ) {
            setOf(bucket).add(ids.getLong(), ids.getLong());
        }
        restored.add(chunk);
        restoredBytes += chunk.heapBytes();
        sealedMillis = Math.max(sealedMillis, millis);
        while (restoredBytes > mostBytes) {
            restoredBytes -= forget(restored.remove());
        }
    }

    private IdSet setOf(int bucket) {
        IdSet set = sets[bucket];
        if (set == null) {
            set = new IdSet();
            sets[bucket] = set;
        }
        return set;
    }

    /** Returns false for a repeat. */
    boolean add(int bucket, long high, long low) throws IOException {
        if (!setOf(bucket).add(high, low)) {
            return false;
        }
        DataOutputSerializer chunk = open[bucket];
        if (chunk == null) {
            chunk = new DataOutputSerializer(65);
            chunk.writeByte(VERSION);
            open[bucket] = chunk;
        }
        chunk.writeLong(high);
        chunk.writeLong(low);
        openBytes += BYTES_PER_ID;
        return true;
    }

    long openBytes() {
        return openBytes;
    }

    long heapBytes() {
        return restoredBytes + freshBytes + openBytes;
    }

    /**
     * Evicts the ids whose window ended before {@code publishBoundMillis}. The wall clock would not
     * do: a duplicate can wait behind a backlog or a retry policy for longer than the window.
     */
    void evictExpired(long publishBoundMillis) throws Exception {
        while (!restored.isEmpty() && startMillis + windowMillis < publishBoundMillis) {
            restoredBytes -= forget(restored.remove());
        }
        while (!fresh.isEmpty()
                && fresh.getFirst().millis + windowMillis + windowMillis / GROWING_PART
                        < publishBoundMillis) {
            freshBytes -= forget(fresh.remove());
        }
    }

    /**
     * Stores the new ids, and evicts the oldest beyond {@code mostBytes}. Returns how many that
     * were.
     */
    long seal(long nowMillis, long mostBytes) throws Exception {
        sealedMillis = Math.max(sealedMillis + 1, nowMillis);
        for (int bucket = 0; bucket < open.length; bucket++) {
            DataOutputSerializer ids = open[bucket];
            if (ids != null) {
                keep(bucket, ids.getCopyOfBuffer());
                open[bucket] = null;
            }
        }
        openBytes = 0;
        long early = 0;
        while (heapBytes() > mostBytes) {
            boolean old = restoredBytes > mostBytes / 2;
            Chunk chunk = old ? restored.remove() : fresh.remove();
            early += chunk.count();
            if (old) {
                restoredBytes -= forget(chunk);
            } else {
                freshBytes -= forget(chunk);
            }
        }
        return early;
    }

    private void keep(int bucket, byte[] ids) throws Exception {
        Chunk chunk = newest[bucket];
        if (chunk != null
                && chunk.count() < SMALL_CHUNK_IDS
                && sealedMillis - chunk.millis <= windowMillis / GROWING_PART) {
            freshBytes -= chunk.heapBytes();
            chunk.stored = Bytes.concat(chunk.stored, Arrays.copyOfRange(ids, 1, ids.length));
        } else {
            chunk = new Chunk(bucket, sealedMillis, ids);
            newest[bucket] = chunk;
            fresh.addLast(chunk);
        }
        freshBytes += chunk.heapBytes();
        store.put(bucket, chunk.millis, chunk.stored);
    }

    /** Returns the memory that is freed. */
    private long forget(Chunk chunk) throws Exception {
        if (newest[chunk.bucket] == chunk) {
            newest[chunk.bucket] = null;
        }
        IdSet set = setOf(chunk.bucket);
        for (ByteBuffer ids = chunk.ids(); ids.hasRemaining(); ) {
            set.remove(ids.getLong(), ids.getLong());
        }
        store.remove(chunk.bucket, chunk.millis);
        return chunk.heapBytes();
    }

    private static final class Chunk {
        final int bucket;
        final long millis;
        byte[] stored;

        Chunk(int bucket, long millis, byte[] stored) {
            this.bucket = bucket;
            this.millis = millis;
            this.stored = stored;
        }

        ByteBuffer ids() {
            return ByteBuffer.wrap(stored, 1, stored.length - 1);
        }

        long count() {
            return stored.length / 16;
        }

        long heapBytes() {
            return BYTES_PER_CHUNK + count() * BYTES_PER_ID;
        }
    }
}
