package io.github.flink.gcp.connector.bigquery.rest;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads and builds the JSON of the REST API, in which any member may be absent. */
final class Json {
    private static final Gson GSON = new Gson();

    private Json() {}

    static JsonObject of(Map<String, ?> members) {
        return GSON.toJsonTree(members).getAsJsonObject();
    }

    private static @Nullable JsonElement at(JsonObject json, String... path) {
        JsonElement current = json;
        for (String member : path) {
            current =
                    current != null && current.isJsonObject()
                            ? current.getAsJsonObject().get(member)
                            : null;
        }
        return current == null || current.isJsonNull() ? null : current;
    }

    /** Returns "" if the member is absent. */
    static String text(JsonObject json, String... path) {
        JsonElement value = at(json, path);
        return value == null ? "" : value.getAsString();
    }

    static long number(JsonObject json, String... path) {
        JsonElement value = at(json, path);
        return value == null ? 0 : value.getAsLong();
    }

    static <T> List<T> list(Function<JsonElement, T> item, JsonObject json, String... path) {
        JsonElement value = at(json, path);
        return value == null
                ? List.of()
                : value.getAsJsonArray().asList().stream().map(item).toList();
    }

    static List<JsonObject> objects(JsonObject json, String... path) {
        return list(JsonElement::getAsJsonObject, json, path);
    }
}
