/** How records become writes to rows. */
@NullMarked
package io.github.flink.gcp.connector.bigtable.sink.serializer;

import org.jspecify.annotations.NullMarked;
