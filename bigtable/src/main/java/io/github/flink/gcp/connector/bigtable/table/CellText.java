package io.github.flink.gcp.connector.bigtable.table;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import com.google.common.math.IntMath;
import io.github.flink.gcp.connector.base.table.IsoText;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.util.Set;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Parses cells that {@link IsoText} writes: numbers in decimal, times in ISO 8601, intervals as
 * months or milliseconds. It never rounds.
 */
final class CellText {
    private static final int NANOS_PER_MILLI = 1_000_000;

    private CellText() {}

    static Object parse(LogicalType type, String text) {
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> {
                checkArgument(Set.of("true", "false", "1", "0").contains(Ascii.toLowerCase(text)));
                yield text.equals("1") || Boolean.parseBoolean(text);
            }
            case TINYINT -> Byte.valueOf(text);
            case SMALLINT -> Short.valueOf(text);
            case INTEGER, INTERVAL_YEAR_MONTH -> Integer.valueOf(text);
            case FLOAT -> inRange(Float.valueOf(text), text);
            case DOUBLE -> inRange(Double.valueOf(text), text);
            case DECIMAL -> decimal(type, new BigDecimal(text));
            case DATE -> Math.toIntExact(LocalDate.parse(text).toEpochDay());
            case TIME_WITHOUT_TIME_ZONE -> {
                long nanos = LocalTime.parse(text).toNanoOfDay();
                checkArgument(nanos % NANOS_PER_MILLI == 0);
                yield (int) (nanos / NANOS_PER_MILLI);
            }
            case TIMESTAMP_WITHOUT_TIME_ZONE ->
                    timestamp(
                            type,
                            LocalDateTime.parse(text.replace(' ', 'T')).toInstant(ZoneOffset.UTC));
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    timestamp(type, OffsetDateTime.parse(text.replace(' ', 'T')).toInstant());
            default -> Long.valueOf(text);
        };
    }

    private static Number inRange(Number number, String text) {
        checkArgument(!Double.isInfinite(number.doubleValue()) || text.endsWith("Infinity"));
        return number;
    }

    private static TimestampData timestamp(LogicalType type, Instant time) {
        int nanos = time.get(ChronoField.NANO_OF_SECOND);
        checkArgument(nanos % IntMath.pow(10, 9 - LogicalTypeChecks.getPrecision(type)) == 0);
        return TimestampData.fromEpochMillis(time.toEpochMilli(), nanos % NANOS_PER_MILLI);
    }

    static DecimalData decimal(LogicalType type, BigDecimal value) {
        int precision = LogicalTypeChecks.getPrecision(type);
        int scale = LogicalTypeChecks.getScale(type);
        // Checked before rescaling, which takes time in proportion to the exponent.
        BigDecimal least = value.stripTrailingZeros();
        checkArgument(
                least.signum() == 0
                        || (least.scale() <= scale
                                && (long) least.precision() - least.scale() <= precision - scale));
        return requireNonNull(DecimalData.fromBigDecimal(least, precision, scale));
    }
}
