package io.github.flink.gcp.connector.bigquery.table;

import io.github.flink.gcp.connector.base.table.MetadataColumn;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;

/** What a table can write of a row, besides its columns. */
@Internal
public enum RowMetadata implements MetadataColumn {
    TABLE(
            "The table's id, dataset.table, project.dataset.table or full name. Null means the table's 'table'."),
    CHANGE_SEQUENCE_NUMBER(
            "For upserts: one or two numbers of up to 16 hexadecimal digits, separated by '/'. The highest of a key wins.");

    private final String description;

    RowMetadata(String description) {
        this.description = description;
    }

    @Override
    public DataType type() {
        return DataTypes.STRING();
    }

    @Override
    public String description() {
        return description;
    }
}
