/** The SQL connector. */
@NullMarked
package io.github.flink.gcp.connector.bigtable.table;

import org.jspecify.annotations.NullMarked;
