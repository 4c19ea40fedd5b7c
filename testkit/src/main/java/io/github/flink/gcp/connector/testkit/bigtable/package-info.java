/** A fake of Bigtable's data API, its change streams and its table administration. */
@NullMarked
package io.github.flink.gcp.connector.testkit.bigtable;

import org.jspecify.annotations.NullMarked;
