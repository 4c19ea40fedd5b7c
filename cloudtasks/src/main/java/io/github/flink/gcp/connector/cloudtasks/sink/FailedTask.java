package io.github.flink.gcp.connector.cloudtasks.sink;

import com.google.cloud.tasks.v2.Task;
import io.github.flink.gcp.connector.base.failure.AbstractFailedElement;
import java.io.IOException;
import java.util.Objects;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** A record that cannot become a task. Its payload is a serialized {@link Task}. */
@PublicEvolving
public final class FailedTask extends AbstractFailedElement {
    private final @Nullable QueueDestination destination;

    FailedTask(
            @Nullable QueueDestination destination,
            byte @Nullable [] task,
            @Nullable Object element,
            String error,
            Throwable cause) {
        super(
                CloudTasksOptions.CONNECTOR,
                Objects.toString(destination, "an invalid queue"),
                task,
                element,
                error,
                cause);
        this.destination = destination;
    }

    /** Returns the queue, or null if the record named none that is valid. */
    public @Nullable QueueDestination getDestination() {
        return destination;
    }

    /** Returns the task, or null if the record could not be serialized. */
    public @Nullable Task getTask() throws IOException {
        byte[] task = getPayloadBytes();
        return task == null ? null : Task.parseFrom(task);
    }

    @Override
    public @Nullable Task toMessage() throws IOException {
        return getTask();
    }
}
