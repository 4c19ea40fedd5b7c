package io.github.flink.gcp.connector.bigquery.source.serializer;

import com.google.common.math.LongMath;
import io.github.flink.gcp.connector.bigquery.Fields;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.jspecify.annotations.Nullable;

/**
 * Copies a row of plain scalars into one reused {@link BinaryRowData}, with no object per value,
 * which also makes Flink's own copy of it a single move. It judges nothing: for a value that needs
 * a closer look it gives up, and the {@link RecordReader} reads that row.
 */
final class FlatRowReader {
    private static final VarHandle WORDS =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final int LONGEST_INLINE = 7;
    private static final int WIDE_DECIMAL_BYTES = 16;

    /** No text or decimal has this slot. */
    private static final long NO_SLOT = Long.MAX_VALUE;

    private enum Form {
        LONG(false),
        INT(false),
        DOUBLE(false),
        BOOLEAN(false),
        MICROS(false),
        BYTES(true),
        SMALL_DECIMAL(true),
        WIDE_DECIMAL(true);

        /** Whether it is a length and so many bytes. */
        final boolean isSpan;

        Form(boolean isSpan) {
            this.isSpan = isSpan;
        }
    }

    private static final class Cell {
        final Form form;
        final int field;

        /** The encoded branch of its union that means a value, or -1 if it has no union. */
        final int valueMark;

        final boolean nullable;
        final long divisor;
        final long bound;

        Cell(Form form, AvroType column, int field, LogicalType type) {
            this.form = form;
            this.valueMark =
                    column.nullBranch == AvroType.NEVER_NULL ? -1 : 2 * (1 - column.nullBranch);
            this.field = field;
            this.nullable = type.isNullable();
            boolean small = form == Form.SMALL_DECIMAL;
            this.divisor =
                    small ? LongMath.pow(10, column.scale - LogicalTypeChecks.getScale(type)) : 1;
            this.bound = small ? LongMath.pow(10, LogicalTypeChecks.getPrecision(type)) : 0;
        }
    }

    final BinaryRowData row;
    private final Cell[] cells;
    private final int firstSlot;
    private byte[] out = {};
    private MemorySegment[] segments = {};
    private int size;

    private FlatRowReader(List<Cell> cells) {
        this.cells = cells.toArray(Cell[]::new);
        this.row = new BinaryRowData(cells.size());
        this.firstSlot = BinaryRowData.calculateBitSetWidthInBytes(cells.size());
        reserve(row.getFixedLengthPartSize());
    }

    /**
     * Returns null unless the fields are exactly the record's columns, each of a type that needs
     * little checking.
     */
    static @Nullable FlatRowReader of(AvroType record, RowType type, List<List<String>> paths) {
        List<String> names =
                paths.stream()
                        .map(path -> path.size() == 1 ? Fields.fold(path.get(0)) : "")
                        .toList();
        List<Cell> cells = new ArrayList<>();
        for (Map.Entry<String, AvroType> column : record.children.entrySet()) {
            int field = names.indexOf(column.getKey());
            Form form = field < 0 ? null : formOf(column.getValue(), type.getTypeAt(field));
            if (form == null) {
                return null;
            }
            cells.add(new Cell(form, column.getValue(), field, type.getTypeAt(field)));
        }
        return cells.size() == paths.size() && BinaryRowData.LITTLE_ENDIAN
                ? new FlatRowReader(cells)
                : null;
    }

    private static @Nullable Form formOf(AvroType column, LogicalType type) {
        return switch (column.kind) {
            case STRING, BYTES ->
                    LogicalTypeChecks.getLength(type) == Integer.MAX_VALUE ? Form.BYTES : null;
            case INT64 ->
                    type.is(LogicalTypeRoot.BIGINT)
                            ? Form.LONG
                            : type.is(LogicalTypeRoot.INTEGER) ? Form.INT : null;
            case DATE -> type.is(LogicalTypeRoot.DATE) ? Form.INT : null;
            case FLOAT64 -> type.is(LogicalTypeRoot.DOUBLE) ? Form.DOUBLE : null;
            case BOOL -> Form.BOOLEAN;
            case TIMESTAMP ->
                    type.is(LogicalTypeFamily.TIMESTAMP)
                                    && LogicalTypeChecks.getPrecision(type) >= 6
                            ? Form.MICROS
                            : null;
            case NUMERIC ->
                    type instanceof DecimalType decimalType
                            ? formOf(column.scale, decimalType)
                            : null;
            default -> null;
        };
    }

    private static @Nullable Form formOf(int scale, DecimalType type) {
        int dropped = scale - type.getScale();
        if (DecimalData.isCompact(type.getPrecision())) {
            return dropped >= 0 && dropped <= 18 ? Form.SMALL_DECIMAL : null;
        }
        return dropped == 0 && type.getPrecision() == DecimalType.MAX_PRECISION
                ? Form.WIDE_DECIMAL
                : null;
    }

    /**
     * Fills {@link #row}, or returns false with the input where it was. The position stays in a
     * local variable, since each value's place depends on the last. The forms are tested in turn,
     * as the indirect jump of a switch is slow on many virtual machines.
     */
    @SuppressWarnings("ReferenceEquality") // The row must point to this very array.
    boolean read(AvroInput input) {
        byte[] in = input.bytes;
        int at = input.position;
        int end = input.end;
        size = row.getFixedLengthPartSize();
        for (int nulls = 0; nulls < firstSlot; nulls += Long.BYTES) {
            WORDS.set(out, nulls, 0L);
        }
        for (Cell cell : cells) {
            if (at >= end) {
                return false;
            }
            if (cell.valueMark >= 0 && in[at++] != cell.valueMark) {
                if (!cell.nullable || in[at - 1] != 2 - cell.valueMark) {
                    return false;
                }
                setNull(cell);
                continue;
            }
            Form form = cell.form;
            long slot = AvroInput.wordAt(in, at);
            int bytes = form == Form.DOUBLE ? Double.BYTES : AvroInput.lengthOfVarint(slot);
            if (bytes > Long.BYTES) {
                slot = input.longAt(at);
                bytes = input.lengthOfLastLong;
            } else if (form != Form.DOUBLE) {
                slot = AvroInput.varint(slot);
            }
            at += bytes;
            if (form.isSpan) {
                if (slot < 0 || slot > end - at) {
                    return false;
                }
                int length = (int) slot;
                slot = form == Form.BYTES ? text(in, at, length) : decimal(cell, in, at, length);
                at += length;
                if (slot == NO_SLOT) {
                    return false;
                }
            } else if (form == Form.INT) {
                if (slot != (int) slot) {
                    return false;
                }
                slot &= 0xFFFFFFFFL;
            } else if (form == Form.BOOLEAN) {
                slot = slot != 0 ? 1 : 0;
            } else if (form == Form.MICROS) {
                slot = appendMillis(slot);
            }
            WORDS.set(out, firstSlot + Long.BYTES * cell.field, slot);
        }
        if (at > end) {
            return false;
        }
        input.position = at;
        if (row.getSizeInBytes() != size || row.getSegments() != segments) {
            row.pointTo(segments, 0, size);
        }
        return true;
    }

    private void setNull(Cell cell) {
        int bit = BinaryRowData.HEADER_SIZE_IN_BITS + cell.field;
        out[bit / Byte.SIZE] |= (byte) (1 << (bit % Byte.SIZE));
        WORDS.set(out, firstSlot + Long.BYTES * cell.field, 0L);
    }

    private long text(byte[] in, int at, int length) {
        return length <= LONGEST_INLINE
                ? (0x80L | length) << 56
                        | (AvroInput.wordAt(in, at) & ((1L << (Byte.SIZE * length)) - 1))
                : append(in, at, length, length);
    }

    private long decimal(Cell cell, byte[] in, int at, int length) {
        if (cell.form == Form.WIDE_DECIMAL) {
            int padding = signPadding(in, at, length);
            return length > 0 && length - padding < WIDE_DECIMAL_BYTES
                    ? append(in, at + padding, length - padding, WIDE_DECIMAL_BYTES)
                    : NO_SLOT;
        }
        long unscaled = TextForms.asLong(in, at, length);
        long value = unscaled / cell.divisor;
        return unscaled != TextForms.TOO_LONG
                        && value * cell.divisor == unscaled
                        && Math.abs(value) < cell.bound
                ? value
                : NO_SLOT;
    }

    private static int signPadding(byte[] number, int offset, int length) {
        int padding = 0;
        while (padding < length - 1
                && number[offset + padding] == number[offset + padding + 1] >> 7) {
            padding++;
        }
        return padding;
    }

    /**
     * Adds bytes behind the slots, padded with zeros to whole words of {@code room}, and returns
     * their slot.
     */
    private long append(byte[] source, int offset, int length, int room) {
        int at = size;
        int padded = (room + Long.BYTES - 1) & -Long.BYTES;
        reserve(padded);
        for (int word = length & -Long.BYTES; word < padded; word += Long.BYTES) {
            WORDS.set(out, at + word, 0L);
        }
        System.arraycopy(source, offset, out, at, length);
        return (long) at << Integer.SIZE | length;
    }

    /** A timestamp's slot holds its nanoseconds in place of a length. */
    private long appendMillis(long micros) {
        int at = size;
        long millis = Math.floorDiv(micros, 1000);
        reserve(Long.BYTES);
        WORDS.set(out, at, millis);
        return (long) at << Integer.SIZE | (micros - millis * 1000) * 1000;
    }

    private void reserve(int bytes) {
        size += bytes;
        if (size > out.length) {
            out = Arrays.copyOf(out, Math.max(size, 2 * out.length));
            segments = new MemorySegment[] {MemorySegmentFactory.wrap(out)};
        }
    }
}
