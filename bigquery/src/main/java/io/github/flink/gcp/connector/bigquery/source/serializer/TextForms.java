package io.github.flink.gcp.connector.bigquery.source.serializer;

import com.google.common.math.LongMath;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The exact text of values that Flink has no type for, in forms that the sink takes back. */
final class TextForms {
    /** From {@link #asLong}. A number that really is this takes the slow path too. */
    static final long TOO_LONG = Long.MIN_VALUE;

    private static final int WHOLE_SECONDS = "2000-01-01T00:00:00".length();

    /**
     * Twice what a BIGNUMERIC takes. Dropping the zeros of a longer one would take quadratic time.
     */
    private static final int LONGEST_DECIMAL_BYTES = 64;

    private TextForms() {}

    private static long within(long value, long least, long most) {
        if (value < least || value > most) {
            throw AvroInput.malformed();
        }
        return value;
    }

    /** Returns null if the type has no text form here. */
    static @Nullable Function<AvroInput, String> of(AvroType column) {
        return switch (column.kind) {
            case NUMERIC ->
                    input -> readDecimal(input, column.scale).stripTrailingZeros().toPlainString();
            case DATE ->
                    input ->
                            LocalDate.ofEpochDay(
                                            within(
                                                    input.readLong(),
                                                    Integer.MIN_VALUE,
                                                    Integer.MAX_VALUE))
                                    .toString();
            case TIME ->
                    input ->
                            LocalTime.ofNanoOfDay(
                                            within(
                                                            input.readLong(),
                                                            0,
                                                            TimeUnit.DAYS.toMicros(1) - 1)
                                                    * 1000)
                                    .format(DateTimeFormatter.ISO_LOCAL_TIME);
            case TIMESTAMP ->
                    input -> Instant.EPOCH.plus(input.readLong(), ChronoUnit.MICROS).toString();
            case DATETIME, TIMESTAMP_PICOS -> AvroInput::readString;
            default -> column.isInterval() ? input -> readInterval(input, column) : null;
        };
    }

    static BigDecimal readDecimal(AvroInput input, int scale) {
        int length = (int) within(input.readSpan(), 1, LONGEST_DECIMAL_BYTES);
        return new BigDecimal(new BigInteger(input.bytes, input.spanOffset, length), scale);
    }

    /** Returns a big-endian two's complement number, which may be padded, or {@link #TOO_LONG}. */
    static long asLong(byte[] bytes, int offset, int length) {
        if (length == 0) {
            return TOO_LONG;
        }
        if (length <= Long.BYTES) {
            return Long.reverseBytes(AvroInput.wordAt(bytes, offset))
                    >> (Long.SIZE - Byte.SIZE * length);
        }
        long value = bytes[offset];
        for (int i = 1; i < length; i++) {
            if (value << 8 >> 8 != value) {
                return TOO_LONG;
            }
            value = value << 8 | (bytes[offset + i] & 0xFF);
        }
        return value;
    }

    /** Reads {@code 2000-01-01T00:00:00[.ffffff]} as microseconds since the epoch. */
    static long readDateTimeMicros(AvroInput input) {
        int length = input.readSpan();
        if (length < WHOLE_SECONDS || length > WHOLE_SECONDS + 7) {
            throw AvroInput.malformed();
        }
        long day;
        try {
            day =
                    LocalDate.of(digits(input, 0, 4), digits(input, 5, 2), digits(input, 8, 2))
                            .toEpochDay();
        } catch (DateTimeException e) {
            throw AvroInput.malformed();
        }
        long seconds =
                day * 86_400
                        + digits(input, 11, 2) * 3600L
                        + digits(input, 14, 2) * 60L
                        + digits(input, 17, 2);
        int fraction = Math.max(0, length - WHOLE_SECONDS - 1);
        return seconds * 1_000_000
                + digits(input, WHOLE_SECONDS + 1, fraction) * LongMath.pow(10, 6 - fraction);
    }

    private static int digits(AvroInput input, int from, int count) {
        int value = 0;
        for (int i = 0; i < count; i++) {
            value = value * 10 + (input.bytes[input.spanOffset + from + i] - '0');
        }
        return value;
    }

    private static String readInterval(AvroInput input, AvroType interval) {
        long[] parts =
                interval.children.values().stream()
                        .mapToLong(part -> part.readIsNull(input) ? 0 : input.readLong())
                        .toArray();
        long months = Math.abs(parts[0]);
        Duration time = Duration.of(parts[2], ChronoUnit.MICROS).abs();
        String fraction =
                time.toNanosPart() == 0
                        ? ""
                        : String.format(Locale.ROOT, ".%06d", time.toNanosPart() / 1000);
        return String.format(
                Locale.ROOT,
                "%s%d-%d %d %s%d:%d:%d%s",
                parts[0] < 0 ? "-" : "",
                months / 12,
                months % 12,
                parts[1],
                parts[2] < 0 ? "-" : "",
                time.toHours(),
                time.toMinutesPart(),
                time.toSecondsPart(),
                fraction);
    }
}
