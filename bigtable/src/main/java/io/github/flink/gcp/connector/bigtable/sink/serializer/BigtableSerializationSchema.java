package io.github.flink.gcp.connector.bigtable.sink.serializer;

import com.google.bigtable.v2.MutateRowsRequest;
import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * Turns a record into mutations of one row.
 *
 * @param <T> the record type
 */
@PublicEvolving
@FunctionalInterface
public interface BigtableSerializationSchema<T> extends WriteSchema<T, RowMutations> {
    /**
     * Returns a schema for code that builds the generated entry. Its idempotency token, if any, is
     * kept.
     */
    static <T> BigtableSerializationSchema<T> entries(EntryMapper<T> mapper) {
        return new EntrySchema<>(mapper);
    }

    /**
     * Builds a record's entry.
     *
     * @param <T> the record type
     */
    @PublicEvolving
    @FunctionalInterface
    interface EntryMapper<T> extends Serializable {
        /** Returns the entry, or null to skip the record. */
        MutateRowsRequest.@Nullable Entry toEntry(T element) throws IOException;
    }
}
