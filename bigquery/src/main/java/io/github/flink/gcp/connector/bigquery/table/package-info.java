/** The SQL connector and catalog {@code bigquery}. */
@NullMarked
package io.github.flink.gcp.connector.bigquery.table;

import org.jspecify.annotations.NullMarked;
