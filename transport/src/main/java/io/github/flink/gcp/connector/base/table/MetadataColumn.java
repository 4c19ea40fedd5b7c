package io.github.flink.gcp.connector.base.table;

import io.github.flink.gcp.connector.base.options.Option;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.DataType;

/** One metadata column: its only definition, for the planner and the reference alike. */
@Internal
public interface MetadataColumn {
    DataType type();

    String description();

    /** Lists an enum of columns for the planner, each under the SQL spelling of its name. */
    static <M extends Enum<M> & MetadataColumn> Map<String, DataType> list(M[] columns) {
        Map<String, DataType> types = new LinkedHashMap<>();
        for (M column : columns) {
            types.put(Option.spell(column), column.type());
        }
        return types;
    }

    /** Returns the columns that the planner's keys stand for. */
    static <M extends Enum<M> & MetadataColumn> List<M> select(
            Class<M> columns, List<String> keys) {
        return keys.stream()
                .map(key -> Enum.valueOf(columns, key.toUpperCase(Locale.ROOT).replace('-', '_')))
                .toList();
    }
}
