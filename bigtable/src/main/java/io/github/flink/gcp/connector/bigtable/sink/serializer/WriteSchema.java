package io.github.flink.gcp.connector.bigtable.sink.serializer;

import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.serialization.SerializationSchema;

/**
 * Turns a record into one atomic write to one row.
 *
 * @param <T> the record type
 * @param <W> the kind of write, which the sink decides
 */
@PublicEvolving
@FunctionalInterface
public interface WriteSchema<T, W> extends Serializable {
    /** Called once per subtask, before any record. */
    default void open(SerializationSchema.InitializationContext context) throws Exception {}

    /**
     * Describes the write, which is valid only during this call. A record that changes nothing is
     * skipped, and one for which this throws goes to the failure handler.
     */
    void serialize(T element, W row) throws IOException;
}
