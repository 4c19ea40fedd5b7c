/** What reading and writing Bigtable share: tables, columns and connections. */
@NullMarked
package io.github.flink.gcp.connector.bigtable;

import org.jspecify.annotations.NullMarked;
