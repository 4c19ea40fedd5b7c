/** The BigQuery sink. */
@NullMarked
package io.github.flink.gcp.connector.bigquery.sink;

import org.jspecify.annotations.NullMarked;
