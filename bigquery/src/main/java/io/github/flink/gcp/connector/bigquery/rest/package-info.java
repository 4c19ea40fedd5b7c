/** The few BigQuery calls that have no gRPC form. */
@NullMarked
package io.github.flink.gcp.connector.bigquery.rest;

import org.jspecify.annotations.NullMarked;
