package io.github.flink.gcp.connector.pubsub.table;

import io.github.flink.gcp.connector.base.table.MetadataColumn;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;

/** What a table can write of a message, besides its data. */
@Internal
public enum WritableMetadata implements MetadataColumn {
    ATTRIBUTES(
            DataTypes.MAP(DataTypes.STRING(), DataTypes.STRING()),
            "The attributes. A null key or value makes the row a bad record."),
    ORDERING_KEY(
            DataTypes.STRING(),
            "The ordering key, or null for none. Rows are shuffled by it, all nulls to one subtask."),
    EVENT_TIME(
            DataTypes.TIMESTAMP_LTZ(3),
            "The time for 'sink.timestamp-attribute'. Without it, that is the row's time attribute."),
    TOPIC(DataTypes.STRING(), "The topic's id or full name. Null means the table's 'topic'.");

    @SuppressWarnings("ImmutableEnumChecker")
    private final DataType type;

    private final String description;

    WritableMetadata(DataType type, String description) {
        this.type = type;
        this.description = description;
    }

    @Override
    public DataType type() {
        return type;
    }

    @Override
    public String description() {
        return description;
    }
}
