package io.github.flink.gcp.connector.bigquery.sink;

import org.apache.flink.annotation.PublicEvolving;

/** Writes records to BigQuery through the Storage Write API. */
@PublicEvolving
public final class BigQuerySink {
    private BigQuerySink() {}

    /** Returns a builder, which needs a serializer and a table or destination resolver. */
    public static <T> BigQuerySinkBuilder<T> builder() {
        return new BigQuerySinkBuilder<>();
    }
}
