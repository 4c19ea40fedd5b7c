package io.github.flink.gcp.connector.bigtable.sink.serializer;

import com.google.bigtable.v2.RowFilter;
import org.apache.flink.annotation.PublicEvolving;

/** Mutations of one row that depend on what it holds. Bigtable checks and writes atomically. */
@PublicEvolving
public interface ConditionalMutations {
    /** Sets the row's key, in UTF-8. Required, once. */
    ConditionalMutations key(String key);

    /** Sets the row's key. Required, once. */
    ConditionalMutations key(byte[] key);

    /**
     * Sets the filter that matches if it yields a cell. Without one, any row that exists matches.
     */
    ConditionalMutations predicate(RowFilter filter);

    /** Starts the mutations for a row that matches. */
    RowMutations ifMatched();

    /** Starts the mutations for a row that does not match. */
    RowMutations otherwise();
}
