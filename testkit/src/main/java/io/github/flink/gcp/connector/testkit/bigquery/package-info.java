/** A fake of BigQuery's Storage APIs, and of the REST calls that go with them. */
@NullMarked
package io.github.flink.gcp.connector.testkit.bigquery;

import org.jspecify.annotations.NullMarked;
