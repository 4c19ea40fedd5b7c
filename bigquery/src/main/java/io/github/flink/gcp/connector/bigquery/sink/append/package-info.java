/** The calls of the Storage Write API. */
@NullMarked
package io.github.flink.gcp.connector.bigquery.sink.append;

import org.jspecify.annotations.NullMarked;
