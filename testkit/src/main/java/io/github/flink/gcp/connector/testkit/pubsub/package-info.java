/** The Pub/Sub fake. */
@NullMarked
package io.github.flink.gcp.connector.testkit.pubsub;

import org.jspecify.annotations.NullMarked;
