/** How Pub/Sub messages become records. */
@NullMarked
package io.github.flink.gcp.connector.pubsub.source.serializer;

import org.jspecify.annotations.NullMarked;
