/** The sinks that write to Bigtable. */
@NullMarked
package io.github.flink.gcp.connector.bigtable.sink;

import org.jspecify.annotations.NullMarked;
