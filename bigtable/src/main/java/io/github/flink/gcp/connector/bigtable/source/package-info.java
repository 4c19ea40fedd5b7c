/** The sources that scan a table and follow its changes. */
@NullMarked
package io.github.flink.gcp.connector.bigtable.source;

import org.jspecify.annotations.NullMarked;
