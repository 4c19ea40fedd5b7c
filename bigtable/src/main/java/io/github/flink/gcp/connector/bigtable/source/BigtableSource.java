package io.github.flink.gcp.connector.bigtable.source;

import org.apache.flink.annotation.PublicEvolving;

/**
 * Scans a table, in parallel by tablet. Each row is emitted exactly once, as it is when it is read.
 */
@PublicEvolving
public final class BigtableSource {
    private BigtableSource() {}

    /** Returns a builder, which needs a table and a deserializer. */
    public static <T> BigtableSourceBuilder<T> builder() {
        return new BigtableSourceBuilder<>();
    }
}
