package io.github.flink.gcp.connector.bigquery.sink.columns;

import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.common.primitives.Bytes;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.stream.LongStream;

/**
 * The wire form of NUMERIC and BIGNUMERIC: scaled by a fixed power of ten, little-endian, minimal.
 */
final class Decimals {
    private static final int NUMERIC_SCALE = 9;
    private static final int BIGNUMERIC_SCALE = 38;
    private static final long[] POWERS =
            LongStream.iterate(1, power -> power * 10).limit(19).toArray();

    private final boolean numeric;
    private final int wireScale;

    /** What the column keeps. The service would round further digits away. */
    private final int scale;

    private final int integerDigits;

    Decimals(TableFieldSchema column) {
        numeric = column.getType() == TableFieldSchema.Type.NUMERIC;
        wireScale = numeric ? NUMERIC_SCALE : BIGNUMERIC_SCALE;
        boolean declared = column.getPrecision() > 0;
        scale = declared ? (int) column.getScale() : wireScale;
        integerDigits = declared ? (int) column.getPrecision() - scale : numeric ? 29 : 39;
    }

    /** Writes the common case without allocating, or returns false. */
    boolean tryWriteSmall(WireBuffer out, int field, long unscaled, int ownScale) {
        if (!numeric || ownScale < 0 || ownScale > scale) {
            return false;
        }
        int digits = integerDigits + ownScale;
        if (digits < POWERS.length && (unscaled >= POWERS[digits] || unscaled <= -POWERS[digits])) {
            return false;
        }
        long factor = POWERS[wireScale - ownScale];
        long scaled = unscaled * factor;
        if (Math.multiplyHigh(unscaled, factor) != scaled >> 63) {
            return false;
        }
        out.appendLittleEndian(
                field, scaled, (72 - Long.numberOfLeadingZeros(scaled ^ (scaled >> 63))) / 8);
        return true;
    }

    /** Throws an {@link ArithmeticException} if the value does not fit. */
    void write(WireBuffer out, int field, BigDecimal value) {
        // Checked before any scaling, which an exponent like 1e999999999 would make endless.
        BigDecimal exact =
                value.scale() > scale || value.signum() == 0 ? value.stripTrailingZeros() : value;
        if (exact.scale() > scale
                || (exact.signum() != 0
                        && (long) exact.precision() - exact.scale() > integerDigits)) {
            throw new ArithmeticException();
        }
        byte[] bytes =
                exact.setScale(wireScale, RoundingMode.UNNECESSARY).unscaledValue().toByteArray();
        if (bytes.length > 32) {
            throw new ArithmeticException();
        }
        Bytes.reverse(bytes);
        out.appendBytes(field, bytes, 0, bytes.length);
    }
}
