package io.github.flink.gcp.connector.cloudtasks.sink.serializer;

import static java.util.Objects.requireNonNull;

import com.google.cloud.tasks.v2.Task;
import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.annotation.Public;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

/**
 * Turns a record into a task. Start from {@link #httpTarget} or {@link #appEngineTarget}, or
 * implement {@link #serialize}.
 *
 * @param <T> the record type
 */
@Public
@FunctionalInterface
public interface CloudTasksSerializationSchema<T> extends Serializable {
    /**
     * Starts a schema for tasks that call this URL.
     *
     * @throws IllegalArgumentException if Cloud Tasks takes no such URL
     */
    static HttpTargetSchema.Start httpTarget(String url) {
        return new HttpTargetSchema.Start(requireNonNull(url, "url"));
    }

    /**
     * Starts a schema for tasks that call this path of the project's App Engine application.
     *
     * @throws IllegalArgumentException if Cloud Tasks takes no such path
     */
    static AppEngineTargetSchema.Start appEngineTarget(String relativeUri) {
        return new AppEngineTargetSchema.Start(requireNonNull(relativeUri, "relativeUri"));
    }

    /** Called once in each subtask, before any record. */
    default void open(SerializationSchema.InitializationContext context) throws Exception {}

    /**
     * Returns a task without a name, or null to skip the record. If this throws, the record goes to
     * the failure handler.
     */
    @Nullable Task serialize(T element) throws IOException;
}
