package io.github.flink.gcp.connector.base.types;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.Message;
import java.io.IOException;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSchemaCompatibility;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.util.InstantiationUtil;
import org.jspecify.annotations.Nullable;

/** Writes a message as a four-byte length and its wire bytes. Messages are immutable. */
@Internal
public final class ProtobufSerializer<M extends Message> extends TypeSerializer<M> {
    private static final long serialVersionUID = 1L;

    private final Class<M> type;
    private transient @Nullable M prototype;

    ProtobufSerializer(Class<M> type) {
        this.type = type;
    }

    @Override
    public M createInstance() {
        if (prototype == null) {
            prototype = com.google.protobuf.Internal.getDefaultInstance(type);
        }
        return prototype;
    }

    @Override
    public void serialize(M message, DataOutputView target) throws IOException {
        byte[] bytes = message.toByteArray();
        target.writeInt(bytes.length);
        target.write(bytes);
    }

    @Override
    public M deserialize(DataInputView source) throws IOException {
        byte[] bytes = new byte[source.readInt()];
        source.readFully(bytes);
        return type.cast(createInstance().getParserForType().parseFrom(bytes));
    }

    @Override
    public M deserialize(M reuse, DataInputView source) throws IOException {
        return deserialize(source);
    }

    @Override
    public void copy(DataInputView source, DataOutputView target) throws IOException {
        int length = source.readInt();
        target.writeInt(length);
        target.write(source, length);
    }

    @Override
    public M copy(M message) {
        return message;
    }

    @Override
    public M copy(M message, M reuse) {
        return message;
    }

    @Override
    public boolean isImmutableType() {
        return true;
    }

    @Override
    public TypeSerializer<M> duplicate() {
        return this;
    }

    @Override
    public int getLength() {
        return -1;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ProtobufSerializer<?> serializer && type.equals(serializer.type);
    }

    @Override
    public int hashCode() {
        return type.getName().hashCode();
    }

    @Override
    public TypeSerializerSnapshot<M> snapshotConfiguration() {
        Snapshot<M> snapshot = new Snapshot<>();
        snapshot.type = type;
        return snapshot;
    }

    /** Stores the class name. Changes to its fields are protobuf's to handle. */
    @Internal
    public static final class Snapshot<M extends Message> implements TypeSerializerSnapshot<M> {
        private @Nullable Class<M> type;

        @Override
        public int getCurrentVersion() {
            return 1;
        }

        @Override
        public void writeSnapshot(DataOutputView out) throws IOException {
            out.writeUTF(requireNonNull(type).getName());
        }

        @Override
        public void readSnapshot(int version, DataInputView in, ClassLoader loader)
                throws IOException {
            type = InstantiationUtil.resolveClassByName(in, loader);
        }

        @Override
        public TypeSerializer<M> restoreSerializer() {
            return new ProtobufSerializer<>(requireNonNull(type));
        }

        @Override
        public TypeSerializerSchemaCompatibility<M> resolveSchemaCompatibility(
                TypeSerializerSnapshot<M> old) {
            return old instanceof Snapshot<?> snapshot && Objects.equals(type, snapshot.type)
                    ? TypeSerializerSchemaCompatibility.compatibleAsIs()
                    : TypeSerializerSchemaCompatibility.incompatible();
        }
    }
}
