package io.github.flink.gcp.connector.bigquery.source.serializer;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import io.github.flink.gcp.connector.bigquery.Fields;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A type in the Avro schema of a read session, which uses little of Avro. */
final class AvroType {
    /** What the bytes are. The names are BigQuery's, for messages. */
    enum Kind {
        BOOL,
        INT64,
        FLOAT64,
        STRING,
        BYTES,
        NUMERIC,
        DATE,
        TIME,
        DATETIME,
        TIMESTAMP,
        TIMESTAMP_PICOS,
        STRUCT,
        ARRAY
    }

    static final int NEVER_NULL = -1;

    final Kind kind;
    final int scale;

    /** The branch of the union that means null. */
    final int nullBranch;

    /** A struct's fields by folded name, in order, or an array's element under "". */
    final Map<String, AvroType> children;

    private AvroType(Kind kind, int scale, int nullBranch, Map<String, AvroType> children) {
        this.kind = kind;
        this.scale = scale;
        this.nullBranch = nullBranch;
        this.children = children;
    }

    static AvroType parse(String json) {
        return parse(JsonParser.parseString(json), new HashMap<>());
    }

    private static AvroType parse(JsonElement json, Map<String, AvroType> named) {
        if (json.isJsonArray()) {
            JsonArray union = json.getAsJsonArray();
            int nullBranch = union.asList().indexOf(new JsonPrimitive("null"));
            checkArgument(
                    union.size() == 2 && nullBranch >= 0,
                    "its Avro schema has a union that is not with null");
            AvroType value = parse(union.get(1 - nullBranch), named);
            return new AvroType(value.kind, value.scale, nullBranch, value.children);
        }
        JsonObject object = json.isJsonObject() ? json.getAsJsonObject() : new JsonObject();
        JsonElement type = json.isJsonObject() ? object.get("type") : json;
        if (!type.isJsonPrimitive()) {
            return parse(type, named);
        }
        Map<String, AvroType> children = new LinkedHashMap<>();
        if (type.getAsString().equals("array")) {
            children.put("", parse(object.get("items"), named));
            return new AvroType(Kind.ARRAY, 0, NEVER_NULL, children);
        }
        if (type.getAsString().equals("record")) {
            for (JsonElement element : object.getAsJsonArray("fields")) {
                JsonObject field = element.getAsJsonObject();
                children.put(
                        Fields.fold(
                                field.get(field.has("displayName") ? "displayName" : "name")
                                        .getAsString()),
                        parse(field.get("type"), named));
            }
            AvroType struct = new AvroType(Kind.STRUCT, 0, NEVER_NULL, children);
            named.put(simpleName(object.get("name")), struct);
            return struct;
        }
        AvroType cited = named.get(simpleName(type));
        return cited != null
                ? cited
                : new AvroType(
                        kindOf(
                                type.getAsString(),
                                object.has("logicalType")
                                        ? object.get("logicalType").getAsString()
                                        : ""),
                        object.has("scale") ? object.get("scale").getAsInt() : 0,
                        NEVER_NULL,
                        children);
    }

    private static String simpleName(JsonElement name) {
        return name.getAsString().substring(name.getAsString().lastIndexOf('.') + 1);
    }

    private static Kind kindOf(String type, String logical) {
        return switch (logical.isEmpty() ? type : type + " " + logical) {
            case "boolean" -> Kind.BOOL;
            case "int", "long" -> Kind.INT64;
            case "double" -> Kind.FLOAT64;
            case "bytes" -> Kind.BYTES;
            case "bytes decimal" -> Kind.NUMERIC;
            case "int date" -> Kind.DATE;
            case "long time-micros" -> Kind.TIME;
            case "long timestamp-micros" -> Kind.TIMESTAMP;
            case "string datetime" -> Kind.DATETIME;
            default -> {
                checkArgument(
                        type.equals("string"),
                        "its Avro schema has the unknown type '%s %s'",
                        type,
                        logical);
                yield logical.startsWith("timestamp") ? Kind.TIMESTAMP_PICOS : Kind.STRING;
            }
        };
    }

    AvroType element() {
        return requireNonNull(children.get(""));
    }

    boolean isInterval() {
        return List.copyOf(children.keySet()).equals(List.of("months", "days", "microseconds"));
    }

    /** Reads the union's branch, if there is one. */
    boolean readIsNull(AvroInput input) {
        return nullBranch != NEVER_NULL && input.readLong() == nullBranch;
    }

    void skip(AvroInput input) {
        if (readIsNull(input)) {
            return;
        }
        switch (kind) {
            case FLOAT64 -> input.readDouble();
            case STRING, BYTES, NUMERIC, DATETIME, TIMESTAMP_PICOS -> input.readSpan();
            case STRUCT -> children.values().forEach(field -> field.skip(input));
            case ARRAY -> input.readArray(() -> element().skip(input));
            default -> input.readLong();
        }
    }

    @Override
    public String toString() {
        return kind == Kind.ARRAY
                ? "ARRAY<" + element() + ">"
                : isInterval() ? "INTERVAL" : kind.name();
    }
}
