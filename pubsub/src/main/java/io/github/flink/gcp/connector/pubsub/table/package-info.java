/** The SQL connector {@code pubsub}. */
@NullMarked
package io.github.flink.gcp.connector.pubsub.table;

import org.jspecify.annotations.NullMarked;
