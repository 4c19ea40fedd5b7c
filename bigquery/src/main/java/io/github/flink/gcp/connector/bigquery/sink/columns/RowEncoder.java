package io.github.flink.gcp.connector.bigquery.sink.columns;

import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** Writes one input as the fields of a row. Not thread-safe. */
@Internal
public interface RowEncoder {
    void encode(Object input, WireBuffer out) throws IOException;

    /**
     * Returns whether a field was ignored since the last call, as the table had no column for it.
     */
    default boolean takeIgnoredField() {
        return false;
    }

    /**
     * Returns the columns that the latest input lacked and that have a default. Nulls are not among
     * them.
     */
    default List<String> defaulted() {
        return List.of();
    }
}
