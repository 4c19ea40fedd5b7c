/** Following a change stream through the splits and merges of its partitions. */
@NullMarked
package io.github.flink.gcp.connector.bigtable.source.changes;

import org.jspecify.annotations.NullMarked;
