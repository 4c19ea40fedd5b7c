/**
 * Keeps watermarks behind the messages that Pub/Sub has yet to deliver. Readers measure each
 * stream's progress, the enumerator combines their reports, and readers emit from the result.
 */
@NullMarked
package io.github.flink.gcp.connector.pubsub.source.watermark;

import org.jspecify.annotations.NullMarked;
