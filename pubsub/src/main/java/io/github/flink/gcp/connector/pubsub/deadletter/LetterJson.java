package io.github.flink.gcp.connector.pubsub.deadletter;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import io.github.flink.gcp.connector.base.table.RowJson;
import java.time.format.DateTimeFormatter;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/**
 * A row as Flink's JSON format reads it. That format itself would refuse some bad rows, and cut the
 * times of others. Decimals are text, which no reader rounds.
 */
final class LetterJson extends RowJson {
    @Override
    protected JsonPrimitive scalar(LogicalType type, Object value) {
        if (type.is(LogicalTypeFamily.TIME)) {
            // A bad row may hold no time of day.
            return super.scalar(type, Math.floorMod((Integer) value, 86_400_000));
        }
        if (!type.is(LogicalTypeFamily.TIMESTAMP)) {
            return super.scalar(type, value);
        }
        String local =
                DateTimeFormatter.ISO_LOCAL_DATE_TIME
                        .format(((TimestampData) value).toLocalDateTime())
                        .replace('T', ' ');
        return new JsonPrimitive(
                type.is(LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE) ? local : local + "Z");
    }

    /** A map whose keys are not distinct texts becomes an array of keys and an array of values. */
    @Override
    protected JsonElement map(LogicalType keyType, JsonArray keys, JsonArray values) {
        JsonObject entries = new JsonObject();
        for (int i = 0; i < keys.size(); i++) {
            if (keyType.is(LogicalTypeFamily.CHARACTER_STRING) && !keys.get(i).isJsonNull()) {
                entries.add(keys.get(i).getAsString(), values.get(i));
            }
        }
        JsonArray both = new JsonArray();
        both.add(keys);
        both.add(values);
        return entries.size() == keys.size() ? entries : both;
    }
}
