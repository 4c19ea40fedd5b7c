/** What the Pub/Sub source and sink share. */
@NullMarked
package io.github.flink.gcp.connector.pubsub;

import org.jspecify.annotations.NullMarked;
