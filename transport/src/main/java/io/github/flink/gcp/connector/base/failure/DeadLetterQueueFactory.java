package io.github.flink.gcp.connector.base.failure;

import io.github.flink.gcp.connector.base.options.Settings;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Makes the queue of a table. It is a service, since no connector depends on that for Pub/Sub. */
@Internal
public interface DeadLetterQueueFactory {
    /**
     * {@code rows} is the type of the records that the table's sink takes, or null for a source.
     */
    DeadLetterQueue create(String connector, Settings table, @Nullable RowType rows);
}
