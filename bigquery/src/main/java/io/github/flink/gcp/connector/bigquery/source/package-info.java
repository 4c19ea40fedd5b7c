/** The BigQuery source. */
@NullMarked
package io.github.flink.gcp.connector.bigquery.source;

import org.jspecify.annotations.NullMarked;
