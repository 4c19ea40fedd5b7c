package io.github.flink.gcp.connector.base;

import static com.google.common.base.Preconditions.checkArgument;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * Serializes one kind of state under a version number. Each version's bytes are kept in a test,
 * since every later release must read them.
 */
@Internal
public abstract class StateSerializer<T> implements SimpleVersionedSerializer<T> {
    private final String what;
    private final int version;

    protected StateSerializer(String what, int version) {
        this.what = what;
        this.version = version;
    }

    protected abstract void write(T state, DataOutputSerializer out) throws IOException;

    /** {@code storedVersion} is from 1 to the current version. */
    protected abstract T read(int storedVersion, DataInputDeserializer in) throws IOException;

    protected static void writeBytes(byte[] bytes, DataOutputSerializer out) throws IOException {
        out.writeInt(bytes.length);
        out.write(bytes);
    }

    protected static byte[] readBytes(DataInputDeserializer in) throws IOException {
        int length = in.readInt();
        checkArgument(length <= in.available(), "a part is cut short");
        byte[] bytes = new byte[length];
        in.readFully(bytes);
        return bytes;
    }

    protected static void writeLongs(List<Long> values, DataOutputSerializer out)
            throws IOException {
        out.writeInt(values.size());
        for (long value : values) {
            out.writeLong(value);
        }
    }

    protected static List<Long> readLongs(DataInputDeserializer in) throws IOException {
        List<Long> values = new ArrayList<>();
        for (int remaining = in.readInt(); remaining > 0; remaining--) {
            values.add(in.readLong());
        }
        return values;
    }

    @Override
    public final int getVersion() {
        return version;
    }

    @Override
    public final byte[] serialize(T state) throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(128);
        write(state, out);
        return out.getCopyOfBuffer();
    }

    @Override
    public final T deserialize(int storedVersion, byte[] bytes) throws IOException {
        if (storedVersion < 1 || storedVersion > version) {
            throw new IOException(
                    String.format(
                            "Cannot read version %d of %s: this release knows up to version %d. Was the"
                                    + " state written by a newer release or another connector?",
                            storedVersion, what, version));
        }
        DataInputDeserializer in = new DataInputDeserializer(bytes);
        try {
            T state = read(storedVersion, in);
            checkArgument(in.available() == 0, "%s bytes are left over", in.available());
            return state;
        } catch (IOException | RuntimeException e) {
            throw new IOException("The stored bytes of " + what + " are corrupt: " + e, e);
        }
    }
}
