package io.github.flink.gcp.connector.cloudtasks.sink.serializer;

import java.io.Serializable;
import org.apache.flink.annotation.Public;
import org.jspecify.annotations.Nullable;

/**
 * Takes one part of a task from its record.
 *
 * @param <T> the record type
 * @param <V> the part's type
 */
@Public
@FunctionalInterface
public interface TaskField<T, V> extends Serializable {
    /** Returns the part, or null to keep what the schema has without it. */
    @Nullable V extract(T element);
}
