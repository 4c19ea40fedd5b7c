/** How records become Pub/Sub messages. */
@NullMarked
package io.github.flink.gcp.connector.pubsub.sink.serializer;

import org.jspecify.annotations.NullMarked;
