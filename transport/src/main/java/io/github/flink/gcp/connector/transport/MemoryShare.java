package io.github.flink.gcp.connector.transport;

import java.util.Locale;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.annotation.Internal;

/**
 * An equal part of some memory that all connectors in the JVM divide among themselves, so that the
 * defaults fit however many slots a TaskManager has, and one stalled subtask starves no other.
 */
@Internal
public final class MemoryShare implements AutoCloseable {
    private static final long MIB = 1 << 20;
    private static final long HEAP = Runtime.getRuntime().maxMemory();

    /** The kinds of memory, each with its total for the JVM and the most that one member gets. */
    public enum Pool {
        /** Batches that are open, sent or waiting for a retry. */
        BATCHES(HEAP / 5, 64 * MIB),
        /** gRPC's copies of sent requests, in direct memory, of which Flink spares 128 MiB. */
        SENT(44 * MIB, 44 * MIB),
        /** Direct memory that is kept for the next such copies. */
        SPARE(8 * MIB, 8 * MIB),
        /** Records kept for a commit. Flink makes several copies of them during a checkpoint. */
        STAGED(HEAP / 12, 64 * MIB),
        /** Responses that gRPC has received and we have not asked for, in direct memory. */
        UNREAD(64 * MIB, 64 * MIB),
        /** Responses that wait to be decoded. */
        RECEIVED(HEAP / 16, 16 * MIB),
        /** Acknowledgements that wait for a checkpoint. */
        UNACKNOWLEDGED(HEAP * 9 / 20, 1024 * MIB);

        private final long total;
        private final long mostForOne;

        Pool(long total, long mostForOne) {
            this.total = total;
            this.mostForOne = mostForOne;
        }
    }

    private final Pool pool;

    /** Members are counted in a system property, as each job has its own copy of our statics. */
    private final String members;

    private final AtomicBoolean closed = new AtomicBoolean();

    public MemoryShare(Pool pool) {
        this.pool = pool;
        this.members = "flink-gcp.memory-share." + pool.name().toLowerCase(Locale.ROOT);
        count(1);
    }

    /** Returns the size of the part, which changes as others come and go. */
    public long bytes() {
        int count = Integer.parseInt(System.getProperty(members, "1"));
        return Math.min(pool.mostForOne, pool.total / count);
    }

    private void count(int change) {
        System.getProperties()
                .compute(
                        members,
                        (key, old) -> {
                            int count = change + (old == null ? 0 : Integer.parseInt((String) old));
                            return count <= 0 ? null : Integer.toString(count);
                        });
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            count(-1);
        }
    }
}
