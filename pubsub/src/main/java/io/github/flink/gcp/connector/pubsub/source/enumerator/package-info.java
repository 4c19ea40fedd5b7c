/** The source's coordinator: checks the subscriptions and gives each to every reader. */
@NullMarked
package io.github.flink.gcp.connector.pubsub.source.enumerator;

import org.jspecify.annotations.NullMarked;
