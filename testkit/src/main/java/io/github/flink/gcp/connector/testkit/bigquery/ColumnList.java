package io.github.flink.gcp.connector.testkit.bigquery;

import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.common.base.Ascii;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Parses the columns of a CREATE TABLE statement into a table resource. */
final class ColumnList {
    private final SqlTokens tokens;
    private final List<String> key = new ArrayList<>();
    private final Set<String> collated = new HashSet<>();

    private ColumnList(String sql) {
        this.tokens = new SqlTokens(sql);
    }

    static JsonObject parse(String sql) {
        ColumnList list = new ColumnList(sql);
        JsonObject table = TableResources.of(list.columns());
        list.tokens.expectEnd();
        if (!list.key.isEmpty()) {
            table.add(
                    "tableConstraints",
                    TableResources.json(Map.of("primaryKey", Map.of("columns", list.key))));
        }
        for (JsonElement column : TableResources.fieldsJson(table)) {
            if (list.collated.contains(column.getAsJsonObject().get("name").getAsString())) {
                column.getAsJsonObject().addProperty("collation", "und:ci");
            }
        }
        return table;
    }

    private List<TableFieldSchema> columns() {
        return tokens.list(this::column).stream().flatMap(Optional::stream).toList();
    }

    private Optional<TableFieldSchema> column() {
        if (tokens.take("PRIMARY")) {
            tokens.expect("KEY");
            tokens.expect("(");
            key.addAll(tokens.list(tokens::name));
            tokens.expect(")");
            return Optional.empty();
        }
        TableFieldSchema.Builder column = TableFieldSchema.newBuilder().setName(tokens.name());
        readType(column);
        if (tokens.take("COLLATE")) {
            tokens.expect("'und:ci'");
            collated.add(column.getName());
        }
        if (tokens.take("DEFAULT")) {
            column.setDefaultValueExpression(tokens.next());
        }
        if (tokens.take("NOT")) {
            tokens.expect("NULL");
            column.setMode(TableFieldSchema.Mode.REQUIRED);
        }
        return Optional.of(column.build());
    }

    private void readType(TableFieldSchema.Builder column) {
        boolean array = tokens.take("ARRAY");
        if (!array) {
            column.setType(TableResources.type(Ascii.toUpperCase(tokens.next())));
        }
        if (tokens.take("<")) {
            if (array) {
                readType(column.setMode(TableFieldSchema.Mode.REPEATED));
            } else if (column.getType() == TableFieldSchema.Type.RANGE) {
                column.getRangeElementTypeBuilder().setType(TableResources.type(tokens.next()));
            } else {
                column.addAllFields(columns());
            }
            tokens.expect(">");
        } else if (tokens.take("(")) {
            List<Long> numbers = tokens.list(() -> Long.valueOf(tokens.next()));
            if (column.getType() == TableFieldSchema.Type.STRING
                    || column.getType() == TableFieldSchema.Type.BYTES) {
                column.setMaxLength(numbers.get(0));
            } else {
                column.setPrecision(numbers.get(0))
                        .setScale(numbers.size() > 1 ? numbers.get(1) : 0);
            }
            tokens.expect(")");
        }
    }
}
