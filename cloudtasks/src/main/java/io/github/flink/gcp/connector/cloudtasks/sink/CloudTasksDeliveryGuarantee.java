package io.github.flink.gcp.connector.cloudtasks.sink;

import io.github.flink.gcp.connector.base.options.Option;
import org.apache.flink.annotation.Public;

/** How often a record becomes a task. Cloud Tasks may run any task more than once. */
@Public
public enum CloudTasksDeliveryGuarantee {
    /** Tasks are created at once. A retry or a restart can create an unnamed task twice. */
    AT_LEAST_ONCE,
    /** Tasks are named, kept in the checkpoint, and created when it has completed. */
    EXACTLY_ONCE;

    @Override
    public String toString() {
        return Option.spell(this);
    }
}
