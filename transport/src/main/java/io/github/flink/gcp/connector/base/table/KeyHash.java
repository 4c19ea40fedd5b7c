package io.github.flink.gcp.connector.base.table;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Gives rows whose atomic key columns are equal the same text, by which to shuffle them. */
@Internal
public final class KeyHash implements KeySelector<RowData, String> {
    private static final long serialVersionUID = 1L;

    private final RowType type;
    private final int[] positions;
    private transient RowData.FieldGetter @Nullable [] getters;

    public KeyHash(RowType type, List<String> columns) {
        this.type = type;
        this.positions = columns.stream().mapToInt(type::getFieldIndex).toArray();
    }

    @Override
    public String getKey(RowData row) {
        if (getters == null) {
            getters =
                    Arrays.stream(positions)
                            .mapToObj(
                                    i -> RowData.createFieldGetter(type.getTypeAt(i).copy(true), i))
                            .toArray(RowData.FieldGetter[]::new);
        }
        StringBuilder key = new StringBuilder();
        for (RowData.FieldGetter getter : getters) {
            Object value = getter.getFieldOrNull(row);
            key.append(
                            value instanceof byte[] array
                                    ? Arrays.hashCode(array)
                                    : Objects.hashCode(value))
                    .append(' ');
        }
        return key.toString();
    }
}
