/** The Pub/Sub sink. Start at {@link PubSubSink#builder()}. */
@NullMarked
package io.github.flink.gcp.connector.pubsub.sink;

import org.jspecify.annotations.NullMarked;
