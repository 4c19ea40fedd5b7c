package io.github.flink.gcp.connector.base.table;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.DistinctType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.jspecify.annotations.Nullable;

/** Renders Flink's internal values as JSON. A subclass decides what JSON itself leaves open. */
@Internal
public abstract class RowJson {
    /** Renders a map from its keys and values, which have been rendered. */
    protected abstract JsonElement map(LogicalType keyType, JsonArray keys, JsonArray values);

    /** Booleans and finite numbers are themselves, and the rest is {@link IsoText}. */
    protected JsonPrimitive scalar(LogicalType type, Object value) {
        if (value instanceof Boolean b) {
            return new JsonPrimitive(b);
        }
        return value instanceof Number number
                        && !type.is(LogicalTypeFamily.DATETIME)
                        && Double.isFinite(number.doubleValue())
                ? new JsonPrimitive(number)
                : new JsonPrimitive(IsoText.of(type, value));
    }

    public final JsonElement of(LogicalType type, @Nullable Object value) {
        if (value == null) {
            return JsonNull.INSTANCE;
        }
        return switch (type.getTypeRoot()) {
            case ROW, STRUCTURED_TYPE -> row(type, (RowData) value);
            case ARRAY -> array(type.getChildren().get(0), (ArrayData) value);
            case MAP, MULTISET -> {
                List<LogicalType> parts = type.getChildren();
                yield map(
                        parts.get(0),
                        array(parts.get(0), ((MapData) value).keyArray()),
                        array(
                                parts.size() > 1 ? parts.get(1) : new IntType(),
                                ((MapData) value).valueArray()));
            }
            case DISTINCT_TYPE -> of(((DistinctType) type).getSourceType(), value);
            case RAW -> throw new BadRecordException("A RAW column has no JSON form.");
            default -> scalar(type, value);
        };
    }

    private JsonObject row(LogicalType type, RowData row) {
        JsonObject fields = new JsonObject();
        List<String> names = LogicalTypeChecks.getFieldNames(type);
        List<LogicalType> types = type.getChildren();
        for (int i = 0; i < names.size(); i++) {
            Object value =
                    RowData.createFieldGetter(types.get(i).copy(true), i).getFieldOrNull(row);
            fields.add(names.get(i), of(types.get(i), value));
        }
        return fields;
    }

    private JsonArray array(LogicalType type, ArrayData array) {
        ArrayData.ElementGetter getter = ArrayData.createElementGetter(type.copy(true));
        JsonArray elements = new JsonArray(array.size());
        for (int i = 0; i < array.size(); i++) {
            elements.add(of(type, getter.getElementOrNull(array, i)));
        }
        return elements;
    }
}
