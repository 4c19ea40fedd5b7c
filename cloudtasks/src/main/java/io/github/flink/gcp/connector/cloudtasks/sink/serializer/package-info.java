/** How records become tasks. */
@NullMarked
package io.github.flink.gcp.connector.cloudtasks.sink.serializer;

import org.jspecify.annotations.NullMarked;
