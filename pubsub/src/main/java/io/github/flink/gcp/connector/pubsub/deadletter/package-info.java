/** A Pub/Sub topic for the records that any connector cannot write or decode. */
@NullMarked
package io.github.flink.gcp.connector.pubsub.deadletter;

import org.jspecify.annotations.NullMarked;
