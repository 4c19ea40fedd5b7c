package io.github.flink.gcp.connector.bigquery.source;

import com.google.common.base.CharMatcher;
import com.google.common.io.BaseEncoding;
import io.github.flink.gcp.connector.bigquery.sink.columns.InputField;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Writes names and values into GoogleSQL, so that none can end its quotes. */
final class GoogleSql {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSS", Locale.ROOT);

    private GoogleSql() {}

    static String name(String name) {
        return quote(name, '`');
    }

    private static String quote(String text, char quote) {
        StringBuilder quoted = new StringBuilder().append(quote);
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c == quote || c == '\\') {
                quoted.append('\\').append(c);
            } else if (Character.isISOControl(c)) {
                quoted.append(String.format("\\u%04x", (int) c));
            } else {
                quoted.append(c);
            }
        }
        return quoted.append(quote).toString();
    }

    /** Returns a literal that compares as the value does in Flink, or null. */
    static @Nullable String literal(Object value) {
        if (value instanceof String string) {
            // Beyond this, UTF-16 and code points sort differently.
            return CharMatcher.inRange('\0', '\ud7ff').matchesAllOf(string)
                    ? quote(string, '\'')
                    : null;
        } else if (value instanceof byte[] array) {
            return "b'" + BaseEncoding.base16().encode(array).replaceAll("..", "\\\\x$0") + "'";
        } else if (value instanceof Double d) {
            return Double.isFinite(d) ? value.toString() : null;
        } else if (value instanceof BigDecimal bigDecimal) {
            return number(bigDecimal);
        } else if (value instanceof LocalDate localDate) {
            return isInRange(localDate) ? "DATE '" + value + "'" : null;
        } else if (value instanceof LocalTime localTime) {
            return localTime.toNanoOfDay() % 1_000_000 == 0
                    ? "TIME '" + TIME.format(localTime) + "'"
                    : null;
        } else if (value instanceof LocalDateTime localDateTime) {
            return dateTime("DATETIME", localDateTime, "");
        } else if (value instanceof Instant instant) {
            return dateTime(
                    "TIMESTAMP", LocalDateTime.ofInstant(instant, ZoneOffset.UTC), "+00:00");
        }
        return value instanceof Boolean ? value.toString() : null;
    }

    private static String number(BigDecimal value) {
        boolean small = value.scale() <= 0 && value.precision() - value.scale() < 19;
        return small
                ? value.toPlainString()
                : InputField.decimal(value.precision(), value.scale())
                        + " '"
                        + value.toPlainString()
                        + "'";
    }

    private static @Nullable String dateTime(String type, LocalDateTime time, String zone) {
        return time.get(ChronoField.NANO_OF_SECOND) % 1000 == 0 && isInRange(time.toLocalDate())
                ? type + " '" + time.toLocalDate() + " " + TIME.format(time) + zone + "'"
                : null;
    }

    private static boolean isInRange(LocalDate date) {
        return date.getYear() >= 1 && date.getYear() <= 9999;
    }
}
