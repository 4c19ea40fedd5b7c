package io.github.flink.gcp.connector.bigquery.source.serializer;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Ascii;
import com.google.common.collect.Maps;
import io.github.flink.gcp.connector.bigquery.Fields;
import java.util.Map;
import java.util.Objects;
import org.apache.avro.Schema;

/**
 * Prepares a user's schema for the one that BigQuery wrote. By itself, Avro would give a default
 * for a name in another letter case, round numbers, and ignore the unit of a time and the scale of
 * a decimal.
 */
final class AvroMatcher {
    private AvroMatcher() {}

    static String columnName(Schema.Field field) {
        return Objects.toString(field.getProp("displayName"), field.name());
    }

    /**
     * Gives {@code reader} aliases for the written names, or throws an {@link
     * IllegalArgumentException}.
     */
    static void match(Schema written, Schema reader, String path) {
        if (written.isUnion()) {
            written.getTypes().stream()
                    .filter(branch -> !branch.isNullable())
                    .forEach(branch -> match(branch, reader, path));
            return;
        }
        Schema own =
                !reader.isUnion()
                        ? reader
                        : reader.getTypes().stream()
                                .filter(branch -> branch.getType() == written.getType())
                                .findFirst()
                                .orElse(reader);
        checkArgument(
                own.getType() == written.getType() && hasSameMeaning(written, own),
                "column '%s' has the Avro type %s, which cannot be read as %s",
                path,
                summary(written),
                summary(reader));
        if (own.getType() == Schema.Type.ARRAY) {
            match(written.getElementType(), own.getElementType(), path);
        } else if (own.getType() == Schema.Type.RECORD) {
            own.addAlias(written.getName(), Objects.toString(written.getNamespace(), ""));
            Map<String, Schema.Field> columns =
                    Maps.uniqueIndex(written.getFields(), field -> Fields.fold(columnName(field)));
            for (Schema.Field field : own.getFields()) {
                String name = (path.isEmpty() ? "" : path + ".") + columnName(field);
                Schema.Field column = columns.get(Fields.fold(columnName(field)));
                checkArgument(column != null, "it has no column '%s'", name);
                field.addAlias(column.name());
                match(column.schema(), field.schema(), name);
            }
        }
    }

    private static boolean hasSameMeaning(Schema written, Schema reader) {
        String logical = reader.getProp("logicalType");
        return logical == null
                || written.getProp("logicalType") == null
                || (logical.equals(written.getProp("logicalType"))
                        && Objects.equals(
                                reader.getObjectProp("scale"), written.getObjectProp("scale")));
    }

    private static String summary(Schema schema) {
        return Ascii.truncate(schema.toString(), 200, "...");
    }
}
