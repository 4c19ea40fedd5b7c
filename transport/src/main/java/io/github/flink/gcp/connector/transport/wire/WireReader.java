package io.github.flink.gcp.connector.transport.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/**
 * A cursor over the fields of an encoded message. It copies nothing, and checks every length
 * against the bytes that are really there. Reusable, not thread-safe.
 */
@Internal
public final class WireReader {
    private static final VarHandle INTS =
            MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    private byte[] bytes = {};
    private int position;
    private int end;
    private int field;
    private boolean delimited;
    private long number;
    private int offset;
    private int length;

    @SuppressWarnings("ReferenceEquality")
    public WireReader reset(byte[] source, int from, int count) {
        // Storing a reference in a long-lived object costs G1 a memory fence, and most calls stay
        // in one array.
        if (bytes != source) {
            bytes = source;
        }
        position = from;
        end = from + count;
        return this;
    }

    public WireReader reset(byte[] whole) {
        return reset(whole, 0, whole.length);
    }

    /** Reads the message that is the current field of {@code parent}. */
    public WireReader enter(WireReader parent) {
        return reset(parent.bytes, parent.offset, parent.length);
    }

    /**
     * Moves to the next field, or returns false at the end.
     *
     * @throws IllegalArgumentException if the bytes are not a protobuf message
     */
    public boolean next() {
        if (position >= end) {
            return false;
        }
        int first = bytes[position];
        if (first >= 0 && (first & 7) == WireBuffer.DELIMITED) {
            position++;
            field = first >>> 3;
            delimited = true;
            number = 0;
            take(readVarint());
            return true;
        }
        return nextOfAnyKind();
    }

    /** Apart from the commonest case, which stays small enough to be inlined. */
    private boolean nextOfAnyKind() {
        int tag = (int) readVarint();
        field = tag >>> 3;
        delimited = (tag & 7) == WireBuffer.DELIMITED;
        number = 0;
        length = 0;
        switch (tag & 7) {
            case WireBuffer.DELIMITED -> take(readVarint());
            case WireBuffer.VARINT -> number = readVarint();
            case WireBuffer.FIXED64 -> {
                take(Long.BYTES);
                number = (long) WireBuffer.LONGS.get(bytes, offset);
            }
            case WireBuffer.FIXED32 -> {
                take(Integer.BYTES);
                number = (int) INTS.get(bytes, offset);
            }
            default -> throw malformed("wire type " + (tag & 7));
        }
        return true;
    }

    /** Moves to the next string, bytes or message field with this number, if there is one. */
    public boolean seek(int wanted) {
        while (next()) {
            if (field == wanted && delimited) {
                return true;
            }
        }
        return false;
    }

    public int field() {
        return field;
    }

    public boolean isDelimited() {
        return delimited;
    }

    /** Returns the bits of the current field, unless it is delimited. */
    public long number() {
        return number;
    }

    /** Returns where the content of the current delimited field starts. */
    public int offset() {
        return offset;
    }

    public int length() {
        return length;
    }

    /** Returns where the current field ends. */
    public int position() {
        return position;
    }

    public String string() {
        return new String(bytes, offset, length, UTF_8);
    }

    /** Returns whether the content of the current field is exactly these bytes. */
    public boolean holds(byte[] content) {
        return Arrays.equals(bytes, offset, offset + length, content, 0, content.length);
    }

    public byte[] copy() {
        return Arrays.copyOfRange(bytes, offset, offset + length);
    }

    private void take(long count) {
        if (count < 0 || count > end - position) {
            throw malformed("a field of " + count + " bytes with " + (end - position) + " left");
        }
        offset = position;
        length = (int) count;
        position += length;
    }

    private long readVarint() {
        return position < end && bytes[position] >= 0 ? bytes[position++] : readLongerVarint();
    }

    private long readLongerVarint() {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE && position < end; shift += 7) {
            byte next = bytes[position++];
            value |= (long) (next & 0x7F) << shift;
            if (next >= 0) {
                return value;
            }
        }
        throw malformed("an unfinished varint");
    }

    private IllegalArgumentException malformed(String what) {
        return new IllegalArgumentException("Malformed protobuf message: " + what);
    }
}
