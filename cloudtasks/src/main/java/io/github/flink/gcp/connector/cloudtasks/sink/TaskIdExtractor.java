package io.github.flink.gcp.connector.cloudtasks.sink;

import java.io.Serializable;
import org.apache.flink.annotation.Public;
import org.jspecify.annotations.Nullable;

/**
 * Gives the key from which a record's task is named. A queue takes each name once, and remembers it
 * for at least an hour after the task has run. Payloads are not compared.
 *
 * @param <T> the record type
 */
@Public
@FunctionalInterface
public interface TaskIdExtractor<T> extends Serializable {
    /**
     * Returns any text; the task's id is its SHA-256 hash. Null or "" fails the job. If this
     * throws, the record goes to the failure handler.
     */
    @Nullable String extractTaskId(T element);
}
