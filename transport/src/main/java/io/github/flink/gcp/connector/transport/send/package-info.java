/** The send engine: batching, memory budget, ordering and retries for every service. */
@NullMarked
package io.github.flink.gcp.connector.transport.send;

import org.jspecify.annotations.NullMarked;
