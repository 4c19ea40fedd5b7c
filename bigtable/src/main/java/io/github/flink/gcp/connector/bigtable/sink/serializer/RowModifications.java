package io.github.flink.gcp.connector.bigtable.sink.serializer;

import io.github.flink.gcp.connector.bigtable.Column;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Changes of one row that build on its latest cells. Bigtable applies them atomically and in order.
 */
@PublicEvolving
public interface RowModifications {
    /** Sets the row's key, in UTF-8. Required, once. */
    RowModifications key(String key);

    /** Sets the row's key. Required, once. */
    RowModifications key(byte[] key);

    /** Appends bytes to a cell, which may be absent. */
    RowModifications append(Column column, byte[] suffix);

    /** Adds to a cell that is absent or holds eight big-endian bytes. */
    RowModifications increment(Column column, long amount);
}
