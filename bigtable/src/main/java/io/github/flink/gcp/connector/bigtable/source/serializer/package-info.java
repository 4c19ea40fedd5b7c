/** How rows and changes become records. */
@NullMarked
package io.github.flink.gcp.connector.bigtable.source.serializer;

import org.jspecify.annotations.NullMarked;
