/** How records become BigQuery rows. */
@NullMarked
package io.github.flink.gcp.connector.bigquery.sink.serializer;

import org.jspecify.annotations.NullMarked;
