/** The Pub/Sub source. Start at {@link PubSubSource#builder()}. */
@NullMarked
package io.github.flink.gcp.connector.pubsub.source;

import org.jspecify.annotations.NullMarked;
