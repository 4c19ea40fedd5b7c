package io.github.flink.gcp.connector.cloudtasks.sink;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.SinkBuilder;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.CloudTasksSerializationSchema;
import org.apache.flink.annotation.Public;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.lineage.LineageVertexProvider;
import org.jspecify.annotations.Nullable;

/**
 * Builds a Cloud Tasks sink.
 *
 * @param <T> the record type
 */
@Public
public final class CloudTasksSinkBuilder<T>
        extends SinkBuilder<T, QueueDestination, CloudTasksSinkBuilder<T>> {
    private @Nullable CloudTasksSerializationSchema<? super T> serializer;

    private @Nullable TaskIdExtractor<? super T> taskIds;
    private FailureHandler<? super FailedTask> handler = FailureHandler.failJob();
    private CloudTasksStagedOptions staged = CloudTasksStagedOptions.builder().build();

    CloudTasksSinkBuilder() {}

    /** Creates every task in this queue. */
    public CloudTasksSinkBuilder<T> queue(QueueDestination queue) {
        return set(CloudTasksOptions.QUEUE, queue.toString());
    }

    /** Sets how records become tasks. Required. */
    public CloudTasksSinkBuilder<T> serializer(
            CloudTasksSerializationSchema<? super T> serializer) {
        this.serializer = requireNonNull(serializer, "serializer");
        return this;
    }

    /** Names each task after a key, so that the queue drops repeats of it. */
    public CloudTasksSinkBuilder<T> taskIdExtractor(TaskIdExtractor<? super T> taskIds) {
        this.taskIds = requireNonNull(taskIds, "taskIdExtractor");
        return this;
    }

    /**
     * Sets text that is hashed with each key, so that sinks which share a queue can use the same
     * keys.
     */
    public CloudTasksSinkBuilder<T> taskIdPrefix(String prefix) {
        return set(CloudTasksOptions.TASK_ID_PREFIX, prefix);
    }

    /** Sets what becomes of a record that is bad by itself. By default it fails the job. */
    public CloudTasksSinkBuilder<T> failedTaskHandler(FailureHandler<? super FailedTask> handler) {
        this.handler = requireNonNull(handler, "failedTaskHandler");
        return this;
    }

    /**
     * Sets the guarantee: at-least-once by default. Exactly-once needs a fixed queue, the default
     * failure handler, and a streaming job whose checkpoints are retained in a directory.
     */
    public CloudTasksSinkBuilder<T> deliveryGuarantee(CloudTasksDeliveryGuarantee guarantee) {
        return set(CloudTasksOptions.GUARANTEE, guarantee);
    }

    /** Sets the limits of exactly-once creation. */
    public CloudTasksSinkBuilder<T> stagedOptions(CloudTasksStagedOptions options) {
        this.staged = requireNonNull(options, "stagedOptions");
        return this;
    }

    /**
     * Caps the creations per second of the whole sink, of which each subtask gets an equal part. A
     * cap above 500 is approached from there by 50% every 5 minutes, as Google advises.
     */
    public CloudTasksSinkBuilder<T> maxTasksPerSecond(int tasks) {
        return set(CloudTasksOptions.MAX_RATE, tasks);
    }

    /**
     * Returns the sink, which is also a {@link LineageVertexProvider}.
     *
     * @throws IllegalArgumentException if a setting is missing or contradicts another
     */
    public Sink<T> build() {
        Settings settings = settings().with(staged.settings);
        checkArgument(serializer != null, "serializer(...) is required.");

        return new SinkDefinition<T>(
                        settings,
                        serializer,
                        resolverInsteadOf(CloudTasksOptions.QUEUE),
                        taskIds,
                        handler)
                .toSink();
    }
}
