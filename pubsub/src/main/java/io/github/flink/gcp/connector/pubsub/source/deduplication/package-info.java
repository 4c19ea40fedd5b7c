/** The keyed step that removes repeated messages. */
@NullMarked
package io.github.flink.gcp.connector.pubsub.source.deduplication;

import org.jspecify.annotations.NullMarked;
