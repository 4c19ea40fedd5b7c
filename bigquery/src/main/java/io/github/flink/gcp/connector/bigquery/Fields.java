package io.github.flink.gcp.connector.bigquery;

import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.common.collect.Maps;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;

/** Questions about BigQuery's schemas. Names match in any letter case, as they do in BigQuery. */
@Internal
public final class Fields {
    /** BigQuery's limit on structs within structs. */
    public static final int MAX_DEPTH = 15;

    private Fields() {}

    public static String fold(String name) {
        return name.toLowerCase(Locale.ROOT);
    }

    public static Set<String> fold(List<String> names) {
        return names.stream().map(Fields::fold).collect(Collectors.toSet());
    }

    public static Map<String, TableFieldSchema> byName(List<TableFieldSchema> fields) {
        return Maps.uniqueIndex(fields, field -> fold(field.getName()));
    }

    /** Returns the fields of a struct, or the two ends of a range. */
    public static List<TableFieldSchema> children(TableFieldSchema field) {
        if (field.getType() != TableFieldSchema.Type.RANGE) {
            return field.getFieldsList();
        }
        TableFieldSchema.Builder end =
                TableFieldSchema.newBuilder().setType(field.getRangeElementType().getType());
        return List.of(end.setName("start").build(), end.setName("end").build());
    }

    public static boolean isRepeated(TableFieldSchema field) {
        return field.getMode() == TableFieldSchema.Mode.REPEATED;
    }

    public static boolean hasPicoseconds(TableFieldSchema field) {
        return field.getTimestampPrecision().getValue() > 6;
    }

    /** Returns a type's name in GoogleSQL. */
    public static String nameOf(TableFieldSchema.Type type) {
        return type == TableFieldSchema.Type.DOUBLE ? "FLOAT64" : type.name();
    }

    public static String describe(TableFieldSchema field) {
        String type =
                nameOf(field.getType())
                        + (field.getPrecision() > 0
                                ? "(" + field.getPrecision() + ", " + field.getScale() + ")"
                                : "");
        return isRepeated(field) ? "ARRAY<" + type + ">" : type;
    }
}
