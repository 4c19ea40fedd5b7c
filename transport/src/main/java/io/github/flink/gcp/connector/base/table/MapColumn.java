package io.github.flink.gcp.connector.base.table;

import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Reads a {@code MAP<STRING, STRING>} column. */
@Internal
public final class MapColumn {
    private MapColumn() {}

    /** Returns the entries, null keys and values included, or null if the column is null. */
    @SuppressWarnings("NullAway") // The encoder names a null entry in its error.
    public static @Nullable Map<String, String> read(RowData row, int column) {
        if (row.isNullAt(column)) {
            return null;
        }
        MapData map = row.getMap(column);
        ArrayData keys = map.keyArray();
        ArrayData values = map.valueArray();
        Map<String, String> entries = new LinkedHashMap<>();
        for (int i = 0; i < map.size(); i++) {
            entries.put(
                    keys.isNullAt(i) ? null : keys.getString(i).toString(),
                    values.isNullAt(i) ? null : values.getString(i).toString());
        }
        return entries;
    }
}
