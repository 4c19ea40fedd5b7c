package io.github.flink.gcp.connector.cloudtasks.sink;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.base.StateSerializer;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.zip.CRC32C;
import net.jpountz.lz4.LZ4Factory;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/** Named tasks that wait for their checkpoint, ready to be sent. Immutable and self-contained. */
final class StagedTasks {
    static final int BLOCK_BYTES = 128 << 10;

    final QueueDestination queue;

    /**
     * A time before which no task was attempted, so that no name expires sooner than this plus the
     * retention.
     */
    final Instant origin;

    /** From when no attempt may start, by the settings of the job that staged the tasks. */
    final Instant deadline;

    final Block tasks;

    /** Whether they come from a checkpoint. Only then can an attempt have been made already. */
    final boolean restored;

    StagedTasks(
            QueueDestination queue,
            Instant origin,
            Instant deadline,
            Block tasks,
            boolean restored) {
        this.restored = restored;
        this.queue = queue;
        this.origin = origin;
        this.deadline = deadline;
        this.tasks = tasks;
    }

    /** Returns these tasks with a window that starts now, unless they may have been attempted. */
    StagedTasks renewWindow(Clock clock) {
        Instant now = Instant.ofEpochMilli(clock.millis());
        return restored
                ? this
                : new StagedTasks(
                        queue, now, now.plus(Duration.between(origin, deadline)), tasks, false);
    }

    /**
     * Tasks as the fields of CreateTask requests, in LZ4. They repeat their queue, URL and headers,
     * and Flink copies every byte several times for a checkpoint.
     */
    static final class Block {
        final int count;
        private final int length;
        private final ByteString compressed;

        static Block of(int count, WireBuffer tasks) throws IOException {
            return new Block(
                    count,
                    tasks.size(),
                    LZ4Factory.fastestJavaInstance()
                            .fastCompressor()
                            .compress(tasks.array(), 0, tasks.size()));
        }

        /** Copies the bytes in pieces, since G1 would round one large array up to whole regions. */
        private Block(int count, int length, byte[] compressed) throws IOException {
            this.count = count;
            this.length = length;
            this.compressed =
                    ByteString.readFrom(
                            new ByteArrayInputStream(compressed),
                            Math.min(compressed.length + 1, BLOCK_BYTES));
        }

        byte[] inflate() {
            return LZ4Factory.fastestJavaInstance()
                    .safeDecompressor()
                    .decompress(compressed.toByteArray(), length);
        }
    }

    /** One format serves the committer's state and the edge from the writer to the committer. */
    static final class Serializer extends StateSerializer<StagedTasks> {
        /** Null on the edge, where tasks pass unchanged. */
        private final @Nullable Clock snapshotClock;

        /** Creates the serializer of the edge. */
        Serializer() {
            this(null);
        }

        /** With a clock, creates the serializer of the state. */
        Serializer(@Nullable Clock snapshotClock) {
            super("staged Cloud Tasks tasks", 1);
            this.snapshotClock = snapshotClock;
        }

        @Override
        protected void write(StagedTasks pending, DataOutputSerializer out) throws IOException {
            // Tasks that a failed checkpoint left behind are first attempted after this snapshot.
            StagedTasks staged =
                    snapshotClock == null ? pending : pending.renewWindow(snapshotClock);
            out.writeUTF(staged.queue.toString());
            out.writeLong(staged.origin.toEpochMilli());
            out.writeLong(staged.deadline.toEpochMilli());
            out.writeInt(staged.tasks.count);
            out.writeInt(staged.tasks.length);
            out.writeInt(checksum(staged));
            out.write(staged.tasks.compressed.toByteArray());
        }

        @Override
        protected StagedTasks read(int storedVersion, DataInputDeserializer in) throws IOException {
            QueueDestination queue = QueueDestination.of(in.readUTF());
            Instant origin = Instant.ofEpochMilli(in.readLong());
            Instant deadline = Instant.ofEpochMilli(in.readLong());
            int count = in.readInt();
            int length = in.readInt();
            int checksum = in.readInt();
            byte[] tasks = new byte[in.available()];
            in.readFully(tasks);
            StagedTasks staged =
                    new StagedTasks(
                            queue,
                            origin,
                            deadline,
                            new Block(count, length, tasks),
                            snapshotClock != null);
            checkArgument(checksum == checksum(staged), "the checksum differs");
            return staged;
        }

        private static int checksum(StagedTasks staged) {
            CRC32C crc = new CRC32C();
            crc.update(
                    (staged.queue
                                    + " "
                                    + staged.origin.toEpochMilli()
                                    + " "
                                    + staged.deadline.toEpochMilli()
                                    + " "
                                    + staged.tasks.count
                                    + " "
                                    + staged.tasks.length)
                            .getBytes(UTF_8));
            staged.tasks.compressed.asReadOnlyByteBufferList().forEach(crc::update);
            return (int) crc.getValue();
        }
    }
}
