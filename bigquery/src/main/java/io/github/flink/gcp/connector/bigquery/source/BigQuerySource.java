package io.github.flink.gcp.connector.bigquery.source;

import org.apache.flink.annotation.PublicEvolving;

/** Reads one snapshot of a table, a view or a query, in parallel, through the Storage Read API. */
@PublicEvolving
public final class BigQuerySource {
    private BigQuerySource() {}

    /** Returns a builder, which needs a deserializer and a table or query. */
    public static <T> BigQuerySourceBuilder<T> builder() {
        return new BigQuerySourceBuilder<>();
    }
}
