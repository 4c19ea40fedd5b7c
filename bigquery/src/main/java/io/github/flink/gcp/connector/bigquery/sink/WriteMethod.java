package io.github.flink.gcp.connector.bigquery.sink;

import org.apache.flink.annotation.PublicEvolving;

/** How often a record becomes a row. */
@PublicEvolving
public enum WriteMethod {
    /** Rows are visible at once. A retry or a restart can write one twice. */
    STORAGE_API_AT_LEAST_ONCE,
    /** Rows become visible, once each, when their checkpoint completes or a batch job ends. */
    STORAGE_API_EXACTLY_ONCE
}
