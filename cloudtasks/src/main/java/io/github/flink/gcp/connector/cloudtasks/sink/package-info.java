/** The Cloud Tasks sink. */
@NullMarked
package io.github.flink.gcp.connector.cloudtasks.sink;

import org.jspecify.annotations.NullMarked;
