package io.github.flink.gcp.connector.bigtable.table;

import io.github.flink.gcp.connector.base.table.MetadataColumn;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;

/** The metadata columns of a table's rows. */
@Internal
@SuppressWarnings("ImmutableEnumChecker")
public enum WritableMetadata implements MetadataColumn {
    TIMESTAMP(
            DataTypes.TIMESTAMP_LTZ(3),
            "The timestamp of the row's cells. Where it is null, the sink stamps them. It reads as the newest of the declared cells."),
    TABLE(DataTypes.STRING(), "The row's table, as an id or full name. It reads as null.");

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
