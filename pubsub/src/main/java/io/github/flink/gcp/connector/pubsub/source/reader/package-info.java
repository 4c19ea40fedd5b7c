/** The source's subtask: pulls, leases, emits and acknowledges messages. */
@NullMarked
package io.github.flink.gcp.connector.pubsub.source.reader;

import org.jspecify.annotations.NullMarked;
