/** The Flink side of the send engine. */
@NullMarked
package io.github.flink.gcp.connector.base.sink;

import org.jspecify.annotations.NullMarked;
