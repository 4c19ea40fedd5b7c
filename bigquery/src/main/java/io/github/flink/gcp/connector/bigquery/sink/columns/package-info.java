/** Binding an input to a table's columns, and writing values in their types. */
@NullMarked
package io.github.flink.gcp.connector.bigquery.sink.columns;

import org.jspecify.annotations.NullMarked;
