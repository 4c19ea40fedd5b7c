package io.github.flink.gcp.connector.bigquery.sink.serializer;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import io.github.flink.gcp.connector.base.table.RowJson;
import io.github.flink.gcp.connector.bigquery.sink.columns.Column;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.types.logical.LogicalType;

/** Renders a ROW for a JSON column, and refuses what JSON cannot hold. */
final class ColumnJson extends RowJson {
    private final Column column;

    ColumnJson(Column column) {
        this.column = column;
    }

    @Override
    protected JsonPrimitive scalar(LogicalType type, Object value) {
        if (value instanceof Number number && !Double.isFinite(number.doubleValue())) {
            throw column.misfit("has a number that JSON cannot hold");
        }
        return value instanceof DecimalData decimalData
                ? new JsonPrimitive(decimalData.toBigDecimal())
                : super.scalar(type, value);
    }

    @Override
    protected JsonObject map(LogicalType keyType, JsonArray keys, JsonArray values) {
        JsonObject object = new JsonObject();
        for (int i = 0; i < keys.size(); i++) {
            if (!keys.get(i).isJsonPrimitive()) {
                throw column.misfit("has a map key that is null or no scalar");
            }
            object.add(keys.get(i).getAsString(), values.get(i));
        }
        return object;
    }
}
