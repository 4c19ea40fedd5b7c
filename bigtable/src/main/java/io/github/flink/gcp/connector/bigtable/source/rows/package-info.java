/** Reading rows: scans and lookups. */
@NullMarked
package io.github.flink.gcp.connector.bigtable.source.rows;

import org.jspecify.annotations.NullMarked;
