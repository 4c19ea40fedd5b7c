/** How BigQuery's rows become records. */
@NullMarked
package io.github.flink.gcp.connector.bigquery.source.serializer;

import org.jspecify.annotations.NullMarked;
