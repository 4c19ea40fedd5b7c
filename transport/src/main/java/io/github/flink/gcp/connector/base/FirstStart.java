package io.github.flink.gcp.connector.base;

import io.github.flink.gcp.connector.transport.MissingResourceException;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/**
 * Decides whether a failure suppresses restarts. Before a job's first checkpoint a missing resource
 * is a mistake, and restarts would only hide it. Afterwards no failure does, since Flink deletes
 * the checkpoints of a job that fails permanently. Owned by one thread.
 */
@Internal
public final class FirstStart {
    /** Tells a source reader that its job has a checkpoint, which Flink's context does not. */
    @Internal
    public record EndedEvent() implements SourceEvent {}

    private boolean active;

    public FirstStart(boolean active) {
        this.active = active;
    }

    /** Returns whether this subtask has been started before in this job. */
    public static boolean isRestart(MetricGroup subtask) {
        // A source reader has no other way to learn its attempt number.
        return !subtask.getAllVariables().getOrDefault("<task_attempt_num>", "0").equals("0");
    }

    public boolean isActive() {
        return active;
    }

    /** Call when a checkpoint starts, or on any evidence that the job has one. */
    public void end() {
        active = false;
    }

    /** Returns the exception to throw for {@code failure}. */
    public IOException escalate(IOException failure) {
        if (!active || !(failure instanceof MissingResourceException)) {
            return failure;
        }
        // gRPC's exceptions do not serialize, and with one in the chain the JobManager would not
        // see the mark.
        return new IOException(
                failure.getMessage(),
                new SuppressRestartsException(
                        new MissingResourceException(String.valueOf(failure.getMessage()))));
    }
}
