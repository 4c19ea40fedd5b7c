package io.github.flink.gcp.connector.bigquery.source.serializer;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.bigquery.FlinkTypes;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.LongFunction;
import org.apache.flink.table.data.BoxedWrapperRowData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.jspecify.annotations.Nullable;

/**
 * Reads one column as a value of Flink's internal form. A value that does not fit exactly throws a
 * {@link BadRecordException}, which names the column and never the value.
 */
final class ValueReader {
    private interface Conversion {
        Object read(AvroInput input);
    }

    private static final Conversion TEXT = AvroInput::readText;

    private final AvroType column;
    private final LogicalTypeRoot root;
    private final LogicalType type;
    private final String name;
    private final Conversion conversion;

    private ValueReader(AvroType column, LogicalType type, String name) {
        this.column = column;
        this.type = type;
        this.root = type.getTypeRoot();
        this.name = name;
        Conversion chosen = choose();
        checkArgument(
                chosen != null,
                "column '%s' is %s, which cannot be read as %s",
                name,
                column,
                type.asSummaryString());
        this.conversion = chosen;
    }

    /**
     * Throws an {@link IllegalArgumentException} if no value of the column could be read as that
     * type.
     */
    static ValueReader of(AvroType column, LogicalType type, String name) {
        return new ValueReader(column, type, name);
    }

    @Nullable Object read(AvroInput input) {
        if (!column.readIsNull(input)) {
            return conversion.read(input);
        }
        require(type.isNullable(), "is null");
        return null;
    }

    /**
     * The same into a row that is reused, which for the common types takes no allocation and no
     * indirect jump.
     */
    void readInto(AvroInput input, BoxedWrapperRowData row, int field) {
        if (column.readIsNull(input)) {
            require(type.isNullable(), "is null");
            row.setNullAt(field);
        } else if (conversion == TEXT) {
            row.setNonPrimitiveValue(field, input.readText());
        } else if (root == LogicalTypeRoot.BIGINT && column.kind == AvroType.Kind.INT64) {
            row.setLong(field, input.readLong());
        } else if (root == LogicalTypeRoot.INTEGER && column.kind == AvroType.Kind.INT64) {
            row.setInt(field, (int) readWithin(input, Integer.MIN_VALUE, Integer.MAX_VALUE));
        } else if (column.kind == AvroType.Kind.FLOAT64 && root == LogicalTypeRoot.DOUBLE) {
            row.setDouble(field, input.readDouble());
        } else if (root == LogicalTypeRoot.BOOLEAN) {
            row.setBoolean(field, input.readLong() != 0);
        } else if (root == LogicalTypeRoot.DATE) {
            row.setInt(field, (int) input.readLong());
        } else {
            set(row, field, conversion.read(input));
        }
    }

    private static void set(BoxedWrapperRowData row, int field, Object value) {
        if (!(value instanceof Number)) {
            row.setNonPrimitiveValue(field, value);
        } else if (value instanceof Integer i) {
            row.setInt(field, i);
        } else if (value instanceof Long l) {
            row.setLong(field, l);
        } else if (value instanceof Double d) {
            row.setDouble(field, d);
        } else if (value instanceof Float f) {
            row.setFloat(field, f);
        } else if (value instanceof Short s) {
            row.setShort(field, s);
        } else {
            row.setByte(field, (Byte) value);
        }
    }

    private long readWithin(AvroInput input, long least, long most) {
        long value = input.readLong();
        require(value >= least && value <= most, "is out of range");
        return value;
    }

    private void require(boolean fits, String problem) {
        if (!fits) {
            throw misfit(problem);
        }
    }

    private BadRecordException misfit(String problem) {
        boolean readsAsText = column.kind != AvroType.Kind.STRING && TextForms.of(column) != null;
        return new BadRecordException(
                String.format(
                        "a value of column '%s', which is %s, does not fit %s: it %s. Declare a type that holds it%s",
                        name,
                        column,
                        type.asSummaryString(),
                        problem,
                        readsAsText ? ", or STRING" : ""));
    }

    private @Nullable Conversion choose() {
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> when(AvroType.Kind.BOOL, input -> input.readLong() != 0);
            case TINYINT -> integer(Byte.MIN_VALUE, Byte.MAX_VALUE, value -> (byte) value);
            case SMALLINT -> integer(Short.MIN_VALUE, Short.MAX_VALUE, value -> (short) value);
            case INTEGER -> integer(Integer.MIN_VALUE, Integer.MAX_VALUE, value -> (int) value);
            case BIGINT -> integer(Long.MIN_VALUE, Long.MAX_VALUE, value -> value);
            case FLOAT -> when(AvroType.Kind.FLOAT64, this::readFloat);
            case DOUBLE ->
                    column.kind == AvroType.Kind.FLOAT64
                            ? AvroInput::readDouble
                            : when(AvroType.Kind.INT64, this::readLongAsDouble);
            case DECIMAL -> decimal((DecimalType) type);
            case CHAR, VARCHAR -> text(LogicalTypeChecks.getLength(type));
            case BINARY, VARBINARY -> {
                int most = LogicalTypeChecks.getLength(type);
                yield when(AvroType.Kind.BYTES, input -> readBytes(input, most));
            }
            case DATE -> when(AvroType.Kind.DATE, input -> (int) input.readLong());
            case TIME_WITHOUT_TIME_ZONE -> when(AvroType.Kind.TIME, this::readTime);
            case TIMESTAMP_WITHOUT_TIME_ZONE -> when(AvroType.Kind.DATETIME, timestamp());
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> when(AvroType.Kind.TIMESTAMP, timestamp());
            case ROW ->
                    column.kind == AvroType.Kind.STRUCT
                            ? new RecordReader(
                                            column,
                                            (RowType) type,
                                            RecordReader.ownNames((RowType) type),
                                            name + ".")
                                    ::readCopy
                            : null;
            default -> {
                LogicalType element = FlinkTypes.elementOf(type);
                yield element != null && column.kind == AvroType.Kind.ARRAY
                        ? repeated(of(column.element(), element, name))
                        : null;
            }
        };
    }

    private @Nullable Conversion when(AvroType.Kind kind, Conversion chosen) {
        return column.kind == kind ? chosen : null;
    }

    private @Nullable Conversion integer(long least, long most, LongFunction<Object> box) {
        if (column.kind == AvroType.Kind.NUMERIC) {
            return input -> {
                BigDecimal value = TextForms.readDecimal(input, column.scale).stripTrailingZeros();
                require(value.scale() <= 0, "has a fraction");
                require(
                        value.compareTo(BigDecimal.valueOf(least)) >= 0
                                && value.compareTo(BigDecimal.valueOf(most)) <= 0,
                        "is out of range");
                return box.apply(value.longValue());
            };
        }
        return when(AvroType.Kind.INT64, input -> box.apply(readWithin(input, least, most)));
    }

    private float readFloat(AvroInput input) {
        double value = input.readDouble();
        require((float) value == value || Double.isNaN(value), "would be rounded");
        return (float) value;
    }

    private double readLongAsDouble(AvroInput input) {
        long value = input.readLong();
        require((long) (double) value == value && value != Long.MAX_VALUE, "would be rounded");
        return (double) value;
    }

    private @Nullable Conversion decimal(DecimalType target) {
        int precision = target.getPrecision();
        int dropped = column.scale - target.getScale();
        boolean small = DecimalData.isCompact(precision) && dropped >= 0 && dropped <= 18;
        long divisor = small ? LongMath.pow(10, dropped) : 1;
        long bound = small ? LongMath.pow(10, precision) : 0;
        if (column.kind != AvroType.Kind.NUMERIC) {
            return when(
                    AvroType.Kind.INT64,
                    input -> exact(BigDecimal.valueOf(input.readLong()), target));
        }
        return input -> {
            int length = input.readSpan();
            long unscaled =
                    small
                            ? TextForms.asLong(input.bytes, input.spanOffset, length)
                            : TextForms.TOO_LONG;
            long value = unscaled / divisor;
            return unscaled != TextForms.TOO_LONG
                            && value * divisor == unscaled
                            && Math.abs(value) < bound
                    ? DecimalData.fromUnscaledLong(value, precision, target.getScale())
                    : exact(
                            new BigDecimal(
                                    new BigInteger(input.bytes, input.spanOffset, length),
                                    column.scale),
                            target);
        };
    }

    private DecimalData exact(BigDecimal value, DecimalType target) {
        BigDecimal scaled = value.setScale(target.getScale(), RoundingMode.DOWN);
        require(scaled.compareTo(value) == 0, "has more digits after the point");
        require(scaled.precision() <= target.getPrecision(), "has more digits before the point");
        return requireNonNull(
                DecimalData.fromBigDecimal(scaled, target.getPrecision(), target.getScale()));
    }

    private @Nullable Conversion text(int most) {
        if (column.kind == AvroType.Kind.STRING) {
            return most == VarCharType.MAX_LENGTH
                    ? TEXT
                    : input -> {
                        BinaryStringData text = input.readText();
                        require(text.numChars() <= most, "is longer");
                        return text;
                    };
        }
        Function<AvroInput, String> form = TextForms.of(column);
        return form == null
                ? null
                : input -> {
                    String text = form.apply(input);
                    require(text.length() <= most, "is longer");
                    return StringData.fromString(text);
                };
    }

    private byte[] readBytes(AvroInput input, int most) {
        int length = input.readSpan();
        require(length <= most, "is longer");
        return Arrays.copyOfRange(input.bytes, input.spanOffset, input.spanOffset + length);
    }

    /**
     * Flink keeps milliseconds whatever the precision says, and some versions drop that from the
     * type.
     */
    private int readTime(AvroInput input) {
        long micros = input.readLong();
        require(micros % 1000 == 0, "has microseconds, which Flink's TIME never holds");
        return (int) (micros / 1000);
    }

    private Conversion timestamp() {
        long unit = LongMath.pow(10, Math.max(0, 6 - LogicalTypeChecks.getPrecision(type)));
        return input -> {
            long micros =
                    column.kind == AvroType.Kind.DATETIME
                            ? TextForms.readDateTimeMicros(input)
                            : input.readLong();
            require(unit == 1 || micros % unit == 0, "has more digits of a second");
            return TimestampData.fromEpochMillis(
                    Math.floorDiv(micros, 1000), Math.floorMod(micros, 1000) * 1000);
        };
    }

    private Conversion repeated(ValueReader element) {
        return input -> {
            List<@Nullable Object> values = new ArrayList<>();
            input.readArray(() -> values.add(element.read(input)));
            return type.is(LogicalTypeRoot.ARRAY)
                    ? new GenericArrayData(values.toArray())
                    : map(values);
        };
    }

    private GenericMapData map(List<@Nullable Object> entries) {
        Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
        for (Object entry : entries) {
            GenericRowData pair = (GenericRowData) requireNonNull(entry);
            map.put(pair.getField(0), pair.getField(1));
        }
        require(map.size() == entries.size(), "has a key twice");
        return new GenericMapData(map);
    }
}
