package io.github.flink.gcp.connector.cloudtasks.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.common.hash.Hashing;
import com.google.common.io.BaseEncoding;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.sink.Serializers;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Clock;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.jspecify.annotations.Nullable;

/**
 * Turns a record into a named and checked task, under either guarantee. Owned by the task thread.
 */
final class TaskEncoder<T> {
    static final int FIELD = CreateTaskRequest.TASK_FIELD_NUMBER;
    private static final BaseEncoding HEX = BaseEncoding.base16().lowerCase();

    /** Gets exactly one call for each record. */
    interface Output {
        void task(QueueDestination queue, Task task) throws IOException, InterruptedException;

        void skipped();

        void bad(FailedTask failed) throws IOException;
    }

    private final SinkDefinition<T> sink;
    private final TaskLimits limits;
    private final SecureRandom random = new SecureRandom();

    /** Drawn in bulk, which costs a fraction of a draw per task. */
    private final ByteBuffer randomBytes = ByteBuffer.allocate(4096).position(4096);

    private final boolean staged;
    private final String keyPrefix;

    TaskEncoder(SinkDefinition<T> sink, WriterInitContext context, Clock clock) throws IOException {
        this.sink = sink;
        this.staged = sink.isStaged();
        String prefix = sink.settings.get(CloudTasksOptions.TASK_ID_PREFIX);
        // The separator keeps the prefix "a1" with the key "7" apart from "a" with "17".
        this.keyPrefix = prefix == null ? "" : prefix + '\0';
        this.limits = new TaskLimits(clock);
        Serializers.open("Cloud Tasks", sink.serializer::open, context);
    }

    void encode(T element, SinkWriter.Context context, Output output)
            throws IOException, InterruptedException {
        Task task = null;
        String key = null;
        Exception error = null;
        try {
            task = sink.serializer.serialize(element);
            if (task == null) {
                output.skipped();
                return;
            }
            key = sink.taskIds == null ? null : sink.taskIds.extractTaskId(element);
        } catch (IOException | RuntimeException e) {
            error = e;
        }
        QueueDestination queue = null;
        try {
            queue = sink.queues.of(element, context);
            if (error == null) {
                task = named(requireNonNull(task), queue, key);
                limits.check(task, staged ? TaskLimits.roomForDefaults(task) : 0);
            }
        } catch (BadRecordException e) {
            error = error == null ? e : error;
        }
        if (error == null) {
            output.task(requireNonNull(queue), requireNonNull(task));
        } else {
            output.bad(
                    new FailedTask(
                            queue,
                            task == null ? null : task.toByteArray(),
                            element,
                            BadRecordException.describe(error),
                            error));
        }
    }

    private Task named(Task task, QueueDestination queue, @Nullable String key) throws IOException {
        if (!task.getName().isEmpty()) {
            throw new IOException(
                    "The serializer returned a task with a name. Leave the name empty, and give its key to taskIdExtractor(...).");
        }
        byte[] id;
        if (sink.taskIds != null) {
            if (key == null || key.isEmpty()) {
                throw new IOException(
                        "A record for "
                                + queue
                                + " has a null or empty task id. When tasks are named, every record needs one.");
            }
            // Hashed, because a queue slows down on ids that share a prefix.
            id = Hashing.sha256().hashString(keyPrefix + key, UTF_8).asBytes();
        } else if (staged) {
            id = new byte[16];
            if (!randomBytes.hasRemaining()) {
                random.nextBytes(randomBytes.clear().array());
            }
            randomBytes.get(id);
        } else {
            return task;
        }
        return task.toBuilder().setName(queue + "/tasks/" + HEX.encode(id)).build();
    }

    /** Returns the size of a task as the field of a request. */
    static int sizeOf(Task task) {
        return WireBuffer.sizeOfDelimited(FIELD, task.getSerializedSize());
    }

    static void write(Task task, WireBuffer request) throws IOException {
        request.writeMessage(FIELD, task);
    }
}
