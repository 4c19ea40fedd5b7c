package io.github.flink.gcp.connector.testkit.bigquery;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import com.google.protobuf.ByteString;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The Java values of BigQuery's types. */
@SuppressWarnings("NullAway") // Rows hold nulls.
final class Values {
    private Values() {}

    static boolean isRepeated(TableFieldSchema field) {
        return field.getMode() == TableFieldSchema.Mode.REPEATED;
    }

    static List<TableFieldSchema> children(TableFieldSchema field) {
        return field.getType() != TableFieldSchema.Type.RANGE
                ? field.getFieldsList()
                : Stream.of("start", "end")
                        .map(name ->
                                TableFieldSchema.newBuilder()
                                        .setName(name)
                                        .setType(field.getRangeElementType().getType())
                                        .build())
                        .collect(Collectors.toList());
    }

    static Optional<TableFieldSchema> find(List<TableFieldSchema> fields, String name) {
        return fields.stream().filter(field -> field.getName().equalsIgnoreCase(name)).findFirst();
    }

    static Map<String, Object> row(List<TableFieldSchema> fields, List<?> values) {
        checkArgument(
                values.size() == fields.size(),
                "There are %s columns and %s values",
                fields.size(),
                values.size());
        Map<String, Object> row = new LinkedHashMap<>();
        Streams.forEachPair(
                fields.stream(),
                values.stream(),
                (field, value) -> row.put(field.getName(), of(field, value)));
        return row;
    }

    /** Returns exactly these fields of a struct, the absent ones null or empty. */
    static Map<String, Object> struct(List<TableFieldSchema> fields, Map<?, ?> values) {
        return row(fields, Lists.transform(fields, field -> values.get(field.getName())));
    }

    static Object of(TableFieldSchema field, Object value) {
        if (isRepeated(field)) {
            return value == null
                    ? List.of()
                    : ((List<?>) value)
                            .stream()
                                    .map(element -> one(field, element))
                                    .collect(Collectors.toList());
        }
        return value == null ? null : one(field, value);
    }

    private static Object one(TableFieldSchema field, Object value) {
        if (!children(field).isEmpty()) {
            return value instanceof Map<?, ?> map
                    ? struct(children(field), map)
                    : row(children(field), (List<?>) value);
        }
        return parse(field.getType(), value);
    }

    static Object parse(TableFieldSchema.Type type, Object value) {
        String text = value instanceof ByteString ? "" : value.toString();
        return switch (type) {
            case BOOL -> Boolean.valueOf(text);
            case INT64 -> Long.valueOf(text);
            case DOUBLE -> Double.valueOf(text);
            case BYTES -> value instanceof ByteString ? value : ByteString.copyFromUtf8(text);
            case NUMERIC, BIGNUMERIC -> new BigDecimal(text).stripTrailingZeros();
            case DATE -> LocalDate.parse(text);
            case TIME -> LocalTime.parse(text);
            case DATETIME -> LocalDateTime.parse(text.replace(' ', 'T'));
            case TIMESTAMP -> OffsetDateTime.parse(text.replace(' ', 'T')).toInstant();
            default -> text;
        };
    }
}
