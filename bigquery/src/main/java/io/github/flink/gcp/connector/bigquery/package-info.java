/** What the BigQuery source and sink share. */
@NullMarked
package io.github.flink.gcp.connector.bigquery;

import org.jspecify.annotations.NullMarked;
