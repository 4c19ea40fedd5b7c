package io.github.flink.gcp.connector.testkit.bigquery;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.testkit.Rpc;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;

/** Encodes rows with Avro's library, in the schema that the service gives them. */
@SuppressWarnings("NullAway") // Rows hold nulls.
final class AvroRowWriter {
    private static final Pattern INTERVAL =
            Pattern.compile("(-?)(\\d+)-(\\d+) (-?\\d+) (-?)(\\d+):(\\d+):([\\d.]+)");

    final Schema schema;
    private final List<TableFieldSchema> fields;
    private final boolean displayNames;
    private final Map<String, Schema> shared = new HashMap<>();

    AvroRowWriter(List<TableFieldSchema> fields, boolean displayNames) {
        this.fields = fields;
        this.displayNames = displayNames;
        this.schema = record("__root__", fields);
    }

    private Schema record(String name, List<TableFieldSchema> columns) {
        List<Schema.Field> members = new ArrayList<>();
        for (TableFieldSchema column : columns) {
            boolean plain = column.getName().matches("[A-Za-z_]\\w*");
            Rpc.require(
                    plain || displayNames, "The name %s is not valid in Avro", column.getName());
            Schema value = valueSchema(name + "_" + members.size(), column);
            Schema.Field field =
                    new Schema.Field(
                            plain ? column.getName() : "_col" + members.size(),
                            Values.isRepeated(column)
                                    ? Schema.createArray(value)
                                    : column.getMode() == TableFieldSchema.Mode.REQUIRED
                                            ? value
                                            : Schema.createUnion(
                                                    Schema.create(Schema.Type.NULL), value));
            if (displayNames) {
                field.addProp("displayName", column.getName());
            }
            members.add(field);
        }
        return Schema.createRecord(name, null, null, false, members);
    }

    private Schema valueSchema(String name, TableFieldSchema column) {
        return switch (column.getType()) {
            case BOOL -> Schema.create(Schema.Type.BOOLEAN);
            case INT64 -> Schema.create(Schema.Type.LONG);
            case DOUBLE -> Schema.create(Schema.Type.DOUBLE);
            case BYTES -> Schema.create(Schema.Type.BYTES);
            case DATE -> LogicalTypes.date().addToSchema(Schema.create(Schema.Type.INT));
            case TIME -> LogicalTypes.timeMicros().addToSchema(Schema.create(Schema.Type.LONG));
            case TIMESTAMP ->
                    LogicalTypes.timestampMicros().addToSchema(Schema.create(Schema.Type.LONG));
            case NUMERIC, BIGNUMERIC -> {
                int precision =
                        column.getPrecision() > 0
                                ? (int) column.getPrecision()
                                : column.getType() == TableFieldSchema.Type.NUMERIC ? 38 : 77;
                yield LogicalTypes.decimal(precision, scale(column))
                        .addToSchema(Schema.create(Schema.Type.BYTES));
            }
            case STRUCT -> record(name, column.getFieldsList());
            case RANGE ->
                    shared.computeIfAbsent(
                            "google.sqlType.RANGE_" + column.getRangeElementType().getType(),
                            range -> record(range, Values.children(column)));
            case INTERVAL ->
                    shared.computeIfAbsent(
                            "google.sqlType.INTERVAL",
                            interval ->
                                    SchemaBuilder.record(interval)
                                            .fields()
                                            .requiredInt("months")
                                            .requiredInt("days")
                                            .requiredLong("microseconds")
                                            .endRecord());
            default -> {
                Schema text = Schema.create(Schema.Type.STRING);
                if (column.getType() == TableFieldSchema.Type.DATETIME) {
                    text.addProp("logicalType", "datetime");
                } else if (column.getType() != TableFieldSchema.Type.STRING) {
                    text.addProp("sqlType", column.getType().name());
                }
                yield text;
            }
        };
    }

    private static int scale(TableFieldSchema column) {
        return column.getPrecision() > 0
                ? (int) column.getScale()
                : column.getType() == TableFieldSchema.Type.NUMERIC ? 9 : 38;
    }

    byte[] encode(List<Map<String, Object>> rows) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(bytes, null);
        GenericDatumWriter<GenericRecord> writer = new GenericDatumWriter<>(schema);
        try {
            for (Map<String, Object> row : rows) {
                writer.write(datum(schema, fields, row), encoder);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    private static GenericRecord datum(
            Schema schema, List<TableFieldSchema> columns, Map<?, ?> row) {
        GenericRecord record = new GenericData.Record(schema);
        for (int i = 0; i < columns.size(); i++) {
            TableFieldSchema column = columns.get(i);
            Schema own = schema.getFields().get(i).schema();
            Object value = row.get(column.getName());
            if (Values.isRepeated(column)) {
                record.put(
                        i,
                        Lists.transform(
                                (List<?>) value,
                                element -> value(own.getElementType(), column, element)));
            } else if (value != null) {
                record.put(i, value(own.isUnion() ? own.getTypes().get(1) : own, column, value));
            }
        }
        return record;
    }

    private static Object value(Schema schema, TableFieldSchema column, Object value) {
        return switch (column.getType()) {
            case BYTES -> ByteBuffer.wrap(((ByteString) value).toByteArray());
            case DATE -> (int) ((LocalDate) value).toEpochDay();
            case TIME -> ((LocalTime) value).toNanoOfDay() / 1000;
            case DATETIME -> ((LocalDateTime) value).format(DateTimeFormatter.ISO_LOCAL_DATE_TIME);
            case TIMESTAMP ->
                    ((Instant) value).getEpochSecond() * 1_000_000
                            + ((Instant) value).get(ChronoField.MICRO_OF_SECOND);
            case NUMERIC, BIGNUMERIC ->
                    ByteBuffer.wrap(
                            ((BigDecimal) value)
                                    .setScale(scale(column), RoundingMode.HALF_UP)
                                    .unscaledValue()
                                    .toByteArray());
            case STRUCT, RANGE -> datum(schema, Values.children(column), (Map<?, ?>) value);
            case INTERVAL -> interval(schema, (String) value);
            default -> value;
        };
    }

    private static GenericRecord interval(Schema schema, String text) {
        Matcher parts = INTERVAL.matcher(text);
        checkArgument(parts.matches(), "An interval is written Y-M D H:M:S");
        Duration time =
                Duration.parse(
                        parts.group(5)
                                + "PT"
                                + parts.group(6)
                                + "H"
                                + parts.group(7)
                                + "M"
                                + parts.group(8)
                                + "S");
        GenericRecord record = new GenericData.Record(schema);
        record.put(
                "months",
                (Integer.parseInt(parts.group(2)) * 12 + Integer.parseInt(parts.group(3)))
                        * (parts.group(1).isEmpty() ? 1 : -1));
        record.put("days", Integer.valueOf(parts.group(4)));
        record.put("microseconds", TimeUnit.MICROSECONDS.convert(time));
        return record;
    }
}
