package io.github.flink.gcp.connector.bigquery;

import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.cloud.bigquery.storage.v1.TableFieldSchema.Mode;
import com.google.cloud.bigquery.storage.v1.TableSchema;
import com.google.protobuf.ByteString;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** A random schema, and random rows for it in the fake's Java values. */
public final class RandomTable {
    private static final List<TableFieldSchema.Type> TYPES =
            List.of(
                    TableFieldSchema.Type.BOOL,
                    TableFieldSchema.Type.INT64,
                    TableFieldSchema.Type.DOUBLE,
                    TableFieldSchema.Type.STRING,
                    TableFieldSchema.Type.BYTES,
                    TableFieldSchema.Type.NUMERIC,
                    TableFieldSchema.Type.BIGNUMERIC,
                    TableFieldSchema.Type.DATE,
                    TableFieldSchema.Type.TIME,
                    TableFieldSchema.Type.DATETIME,
                    TableFieldSchema.Type.TIMESTAMP,
                    TableFieldSchema.Type.JSON,
                    TableFieldSchema.Type.GEOGRAPHY,
                    TableFieldSchema.Type.INTERVAL,
                    TableFieldSchema.Type.STRUCT,
                    TableFieldSchema.Type.RANGE);

    public final TableSchema schema;
    private final Random random;

    public RandomTable(long seed) {
        random = new Random(seed * 0x9E3779B97F4A7C15L);
        schema = TableSchema.newBuilder().addAllFields(fields(0)).build();
    }

    private List<TableFieldSchema> fields(int depth) {
        List<TableFieldSchema> fields = new ArrayList<>();
        for (int i = random.nextInt(depth == 0 ? 24 : 4); i >= 0; i--) {
            TableFieldSchema.Type type =
                    TYPES.get(random.nextInt(TYPES.size() - (depth < 3 ? 0 : 2)));
            TableFieldSchema.Builder field =
                    TableFieldSchema.newBuilder()
                            .setName(
                                    List.of("c", "Col", "größe ").get(random.nextInt(3))
                                            + depth
                                            + "_"
                                            + i)
                            .setType(type)
                            .setMode(
                                    List.of(
                                                    Mode.NULLABLE,
                                                    Mode.NULLABLE,
                                                    Mode.REQUIRED,
                                                    Mode.REPEATED)
                                            .get(random.nextInt(4)));
            if (type == TableFieldSchema.Type.STRUCT) {
                field.addAllFields(fields(depth + 1));
            } else if (type == TableFieldSchema.Type.RANGE) {
                field.getRangeElementTypeBuilder()
                        .setType(
                                random.nextBoolean()
                                        ? TableFieldSchema.Type.DATE
                                        : TableFieldSchema.Type.TIMESTAMP);
            } else if (type == TableFieldSchema.Type.NUMERIC && random.nextBoolean()) {
                field.setScale(random.nextInt(10))
                        .setPrecision(field.getScale() + 1 + random.nextInt(20));
            }
            fields.add(field.build());
        }
        return fields;
    }

    /** TIME is text, which keeps its microseconds. */
    public RowType flinkType() {
        return (RowType)
                FlinkTypes.of(
                                TableFieldSchema.newBuilder()
                                        .setType(TableFieldSchema.Type.STRUCT)
                                        .addAllFields(schema.getFieldsList())
                                        .build(),
                                DataTypes.STRING())
                        .getLogicalType();
    }

    public List<Map<String, Object>> rows(int count) {
        return Stream.generate(() -> struct(schema.getFieldsList())).limit(count).toList();
    }

    private Map<String, Object> struct(List<TableFieldSchema> fields) {
        Map<String, Object> row = new LinkedHashMap<>();
        for (TableFieldSchema field : fields) {
            row.put(
                    field.getName(),
                    Fields.isRepeated(field)
                            ? Stream.generate(() -> value(field)).limit(random.nextInt(4)).toList()
                            : field.getMode() != Mode.REQUIRED && random.nextInt(4) == 0
                                    ? null
                                    : value(field));
        }
        return row;
    }

    private Object value(TableFieldSchema field) {
        LocalDateTime time =
                LocalDate.ofEpochDay(random.nextLong(-719_162, 2_932_897))
                        .atTime(LocalTime.ofNanoOfDay(random.nextLong(86_400_000_000L) * 1000))
                        .truncatedTo(
                                List.of(ChronoUnit.MICROS, ChronoUnit.MILLIS, ChronoUnit.MINUTES)
                                        .get(random.nextInt(3)));
        String text = "aü€😀'\"\\\n".repeat(random.nextInt(1 << random.nextInt(6)));
        return switch (field.getType()) {
            case BOOL -> random.nextBoolean();
            case INT64 -> random.nextLong() >> random.nextInt(64);
            case DOUBLE -> random.nextInt(4) == 0 ? 0.0 : random.nextGaussian() * 1e9;
            case STRING -> text;
            case BYTES -> ByteString.copyFromUtf8(text);
            case NUMERIC ->
                    field.getPrecision() > 0
                            ? decimal((int) field.getPrecision(), (int) field.getScale())
                            : decimal(38, 9);
            case BIGNUMERIC -> decimal(76, 38);
            case DATE -> time.toLocalDate();
            case TIME -> time.toLocalTime();
            case DATETIME -> time;
            case TIMESTAMP -> time.toInstant(ZoneOffset.UTC);
            case JSON -> "{\"a\":[" + random.nextInt() + "]}";
            case GEOGRAPHY -> "POINT(1 " + random.nextInt(90) + ")";
            case INTERVAL ->
                    (random.nextBoolean() ? "-" : "")
                            + "1-2 "
                            + random.nextInt(-9, 9)
                            + (random.nextBoolean() ? " -" : " ")
                            + "40:5:6.000007";
            default -> struct(Fields.children(field));
        };
    }

    private BigDecimal decimal(int precision, int scale) {
        BigInteger digits =
                new BigInteger(random.nextInt(260), random)
                        .mod(BigInteger.TEN.pow(1 + random.nextInt(precision)));
        return new BigDecimal(random.nextBoolean() ? digits : digits.negate(), scale)
                .stripTrailingZeros();
    }

    /** Returns a value in Flink's internal form. */
    public static Object internal(Object value, LogicalType type) {
        if (value == null) {
            return null;
        }
        return switch (type.getTypeRoot()) {
            case ROW ->
                    GenericRowData.of(
                            ((RowType) type)
                                    .getFields().stream()
                                            .map(field ->
                                                    internal(
                                                            ((Map<?, ?>) value)
                                                                    .get(field.getName()),
                                                            field.getType()))
                                            .toArray());
            case ARRAY ->
                    new GenericArrayData(
                            ((List<?>) value)
                                    .stream()
                                            .map(element ->
                                                    internal(element, type.getChildren().get(0)))
                                            .toArray());
            case VARCHAR -> StringData.fromString(text(value));
            case VARBINARY -> ((ByteString) value).toByteArray();
            case DECIMAL ->
                    DecimalData.fromBigDecimal(
                            (BigDecimal) value,
                            ((DecimalType) type).getPrecision(),
                            ((DecimalType) type).getScale());
            case DATE -> (int) ((LocalDate) value).toEpochDay();
            case TIMESTAMP_WITHOUT_TIME_ZONE ->
                    TimestampData.fromLocalDateTime((LocalDateTime) value);
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> TimestampData.fromInstant((Instant) value);
            default -> value;
        };
    }

    public static String text(Object value) {
        return value instanceof BigDecimal decimal
                ? decimal.toPlainString()
                : value instanceof LocalTime time
                        ? time.format(DateTimeFormatter.ISO_LOCAL_TIME)
                        : value.toString();
    }
}
