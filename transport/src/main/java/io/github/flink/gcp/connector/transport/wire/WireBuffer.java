package io.github.flink.gcp.connector.transport.wire;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.MessageLite;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/**
 * Writes protobuf fields into a byte array. The {@code write} methods never grow it: the caller
 * works out the size with the {@code sizeOf} methods and makes room first. The {@code append}
 * methods do, and are for buffers that no budget covers. Not thread-safe.
 */
@Internal
public final class WireBuffer {
    public static final int MAP_KEY = 1;
    public static final int MAP_VALUE = 2;

    static final int VARINT = 0;
    static final int FIXED64 = 1;
    static final int DELIMITED = 2;
    static final int FIXED32 = 5;

    static final VarHandle LONGS =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    /** Room for a tag and a number or length. */
    private static final int LONGEST_SCALAR = 16;

    private byte[] bytes;
    private int size;

    public WireBuffer(int capacity) {
        this(new byte[capacity]);
    }

    public WireBuffer(byte[] storage) {
        this.bytes = storage;
    }

    /** Returns a full buffer over these bytes. */
    public static WireBuffer holding(byte[] content) {
        WireBuffer buffer = new WireBuffer(content);
        buffer.size = content.length;
        return buffer;
    }

    /** Returns the size of a string, bytes or message field whose content has this length. */
    public static int sizeOfDelimited(int field, int length) {
        return sizeOfVarint(field << 3) + sizeOfVarint(length) + length;
    }

    private static int sizeOfVarint(int value) {
        return (38 - Integer.numberOfLeadingZeros(value | 1)) / 7;
    }

    public byte[] array() {
        return bytes;
    }

    public int size() {
        return size;
    }

    /** Returns a cursor before the first field that has been written. */
    public WireReader reader() {
        return new WireReader().reset(bytes, 0, size);
    }

    public int room() {
        return bytes.length - size;
    }

    public void clear() {
        size = 0;
    }

    /** Forgets the bytes from this position on. */
    public void truncate(int position) {
        size = Math.min(size, position);
    }

    /** Continues in another array, keeping what was written. */
    public void moveTo(byte[] storage) {
        System.arraycopy(bytes, 0, storage, 0, size);
        bytes = storage;
    }

    /** Makes room for {@code length} more bytes. For buffers that no budget covers. */
    public void reserve(int length) {
        if (room() < length) {
            bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(size, length), 2 * bytes.length));
        }
    }

    /** Opens a delimited field. Exactly {@code length} bytes must follow. */
    public void beginDelimited(int field, int length) {
        if ((field << 3 | length) >>> 7 == 0) {
            int position = size;
            bytes[position] = (byte) (field << 3 | DELIMITED);
            bytes[position + 1] = (byte) length;
            size = position + 2;
            return;
        }
        writeVarint(field << 3 | DELIMITED);
        writeVarint(length);
    }

    public void writeBytes(int field, byte[] value) {
        writeBytes(field, value, 0, value.length);
    }

    public void writeBytes(int field, byte[] source, int offset, int length) {
        beginDelimited(field, length);
        writeRaw(source, offset, length);
    }

    public void writeBytes(int field, ByteString value) {
        beginDelimited(field, value.size());
        value.copyTo(bytes, size);
        size += value.size();
    }

    public void writeMessage(int field, MessageLite value) throws IOException {
        int length = value.getSerializedSize();
        beginDelimited(field, length);
        writeFields(value);
    }

    /** Writes the fields of a message, without a tag or length of its own. */
    public void writeFields(MessageLite message) throws IOException {
        int length = message.getSerializedSize();
        message.writeTo(CodedOutputStream.newInstance(bytes, size, length));
        size += length;
    }

    /** Writes an entry of a map of strings, making room for it. */
    public void appendMapEntry(int field, byte[] key, byte[] value) {
        int entry = sizeOfDelimited(MAP_KEY, key.length) + sizeOfDelimited(MAP_VALUE, value.length);
        reserve(sizeOfDelimited(field, entry));
        beginDelimited(field, entry);
        writeBytes(MAP_KEY, key);
        writeBytes(MAP_VALUE, value);
    }

    public void appendVarint(int field, long value) {
        reserve(LONGEST_SCALAR);
        int position = put(bytes, size, field << 3 | VARINT);
        if (value >>> 56 != 0) {
            size = put(bytes, position, value);
            return;
        }
        // Spreads the groups of seven bits over eight bytes, for one store and no branch per byte.
        int length = (70 - Long.numberOfLeadingZeros(value | 1)) / 7;
        long bits = (value & 0x000000000FFFFFFFL) | ((value << 4) & 0x0FFFFFFF00000000L);
        bits = (bits & 0x00003FFF00003FFFL) | ((bits << 2) & 0x3FFF00003FFF0000L);
        bits = (bits & 0x007F007F007F007FL) | ((bits << 1) & 0x7F007F007F007F00L);
        LONGS.set(bytes, position, bits | (0x8080808080808080L & ((1L << (8 * length - 8)) - 1)));
        size = position + length;
    }

    /** Returns where the varint ends. */
    private static int put(byte[] target, int from, long value) {
        int position = from;
        long rest = value;
        while ((rest & ~0x7FL) != 0) {
            target[position++] = (byte) (rest | 0x80);
            rest >>>= 7;
        }
        target[position] = (byte) rest;
        return position + 1;
    }

    public void appendFixed64(int field, long bits) {
        reserve(LONGEST_SCALAR);
        writeVarint(field << 3 | FIXED64);
        LONGS.set(bytes, size, bits);
        size += Long.BYTES;
    }

    /**
     * Appends a bytes field that holds the lowest {@code length} bytes of a number, lowest first.
     */
    public void appendLittleEndian(int field, long value, int length) {
        reserve(LONGEST_SCALAR);
        beginDelimited(field, length);
        LONGS.set(bytes, size, value);
        size += length;
    }

    public void appendBytes(int field, byte[] source, int offset, int length) {
        reserve(LONGEST_SCALAR + length);
        writeBytes(field, source, offset, length);
    }

    /** Opens a message whose length is not known yet. Pass the result to {@link #endNested}. */
    public int beginNested(int field) {
        reserve(LONGEST_SCALAR);
        beginDelimited(field, 0);
        return size;
    }

    public void endNested(int start) {
        int length = size - start;
        int shift = sizeOfVarint(length) - 1;
        if (shift > 0) {
            reserve(shift);
            System.arraycopy(bytes, start, bytes, start + shift, length);
        }
        size = start - 1;
        writeVarint(length);
        size += length;
    }

    /** Writes fields that are already encoded. */
    public void writeRaw(byte[] source, int offset, int length) {
        System.arraycopy(source, offset, bytes, size, length);
        size += length;
    }

    public void writeRaw(WireBuffer source) {
        writeRaw(source.bytes, 0, source.size);
    }

    private void writeVarint(int value) {
        size = put(bytes, size, Integer.toUnsignedLong(value));
    }
}
