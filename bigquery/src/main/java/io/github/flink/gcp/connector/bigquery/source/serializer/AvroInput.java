package io.github.flink.gcp.connector.bigquery.source.serializer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.binary.BinaryStringData;

/** A cursor over Avro's binary form, which checks every length against the bytes that are there. */
final class AvroInput {
    private static final VarHandle LONGS =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private static final long STOP_BITS = 0x8080808080808080L;

    byte[] bytes = {};

    /** The same bytes, for texts to point into. */
    private MemorySegment[] segments = {};

    /** Where the latest span starts. */
    int spanOffset;

    int position;
    int end;

    /** How many bytes {@link #longAt} has read. */
    int lengthOfLastLong;

    void reset(byte[] block, int offset, int length) {
        bytes = block;
        segments = new MemorySegment[] {MemorySegmentFactory.wrap(block)};
        position = offset;
        end = offset + length;
    }

    /** Also reads an int, and a boolean, of which true comes out as -1. */
    long readLong() {
        long first = position < end ? bytes[position] : -1;
        if (first >= 0) {
            position++;
            return (first >>> 1) ^ -(first & 1);
        }
        long word = wordAt(bytes, position);
        int length = lengthOfVarint(word);
        long value =
                length <= Math.min(Long.BYTES, end - position) ? varint(word) : longAt(position);
        position += length <= Long.BYTES ? length : lengthOfLastLong;
        return value;
    }

    /** Returns the next eight bytes, lowest first, with zeros for those past the array. */
    static long wordAt(byte[] bytes, int at) {
        return at <= bytes.length - Long.BYTES
                ? (long) LONGS.get(bytes, at)
                : (long) LONGS.get(Arrays.copyOfRange(bytes, at, at + Long.BYTES), 0);
    }

    /** Returns 9 if the number does not end within the word. */
    static int lengthOfVarint(long word) {
        return Long.numberOfTrailingZeros(~word & STOP_BITS) / Byte.SIZE + 1;
    }

    /** Pushes the groups of seven bits together, with no branch per byte. */
    static long varint(long word) {
        long stops = ~word & STOP_BITS;
        long bits = word & (stops ^ (stops - 1)) & ~STOP_BITS;
        bits = (bits & 0x007F007F007F007FL) | ((bits & 0x7F007F007F007F00L) >>> 1);
        bits = (bits & 0x00003FFF00003FFFL) | ((bits & 0x3FFF00003FFF0000L) >>> 2);
        bits = (bits & 0x000000000FFFFFFFL) | ((bits & 0x0FFFFFFF00000000L) >>> 4);
        return (bits >>> 1) ^ -(bits & 1);
    }

    /** Reads a number of any length, without moving on. */
    long longAt(int from) {
        long zigzag = 0;
        for (int at = from, shift = 0; at < end && shift < Long.SIZE; shift += 7) {
            byte next = bytes[at++];
            zigzag |= (long) (next & 0x7F) << shift;
            if (next >= 0) {
                lengthOfLastLong = at - from;
                return (zigzag >>> 1) ^ -(zigzag & 1);
            }
        }
        throw malformed();
    }

    double readDouble() {
        take(Double.BYTES);
        return Double.longBitsToDouble((long) LONGS.get(bytes, spanOffset));
    }

    /** Moves past a string or bytes, and returns their length. */
    int readSpan() {
        long length = readLong();
        take(length);
        return (int) length;
    }

    /** Copies nothing: the text points into the block. */
    BinaryStringData readText() {
        int length = readSpan();
        return BinaryStringData.fromAddress(segments, spanOffset, length);
    }

    String readString() {
        int length = readSpan();
        return new String(bytes, spanOffset, length, UTF_8);
    }

    private void take(long length) {
        if (length < 0 || length > end - position) {
            throw malformed();
        }
        spanOffset = position;
        position += (int) length;
    }

    /** Runs {@code element} once for each element of an array. */
    void readArray(Runnable element) {
        for (long count = readLong(); count != 0; count = readLong()) {
            if (count < 0) {
                readLong();
            }
            if (count > end - position || count < position - end) {
                throw malformed();
            }
            for (long i = Math.abs(count); i > 0; i--) {
                element.run();
            }
        }
    }

    static IllegalArgumentException malformed() {
        return new IllegalArgumentException("BigQuery sent a malformed Avro row");
    }
}
