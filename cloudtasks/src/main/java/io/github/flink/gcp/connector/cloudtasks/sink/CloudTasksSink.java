package io.github.flink.gcp.connector.cloudtasks.sink;

import org.apache.flink.annotation.Public;

/**
 * Creates one Cloud Tasks task per record. The queue must exist, and decides how fast its tasks
 * run.
 */
@Public
public final class CloudTasksSink {
    private CloudTasksSink() {}

    /** Returns a builder, which needs a serializer and a queue or destination resolver. */
    public static <T> CloudTasksSinkBuilder<T> builder() {
        return new CloudTasksSinkBuilder<>();
    }
}
