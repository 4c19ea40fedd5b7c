package io.github.flink.gcp.connector.base.table;

import java.time.LocalDate;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;

/** Flink's internal scalars as text, with times in ISO 8601. */
@Internal
public final class IsoText {
    private IsoText() {}

    public static String of(LogicalType type, Object value) {
        return switch (type.getTypeRoot()) {
            case DATE -> LocalDate.ofEpochDay((Integer) value).toString();
            case TIME_WITHOUT_TIME_ZONE ->
                    DateTimeFormatter.ISO_LOCAL_TIME.format(
                            LocalTime.ofNanoOfDay((Integer) value * 1_000_000L));
            case TIMESTAMP_WITHOUT_TIME_ZONE ->
                    DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(
                            ((TimestampData) value).toLocalDateTime());
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> ((TimestampData) value).toInstant().toString();
            default ->
                    value instanceof byte[] array
                            ? Base64.getEncoder().encodeToString(array)
                            : value.toString();
        };
    }
}
