package io.github.flink.gcp.connector.base.types;

import com.google.protobuf.Message;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Type information for a generated protobuf class. Without it Flink falls back to Kryo, which is
 * slow and fails on repeated fields. Messages are stored as their wire bytes.
 *
 * @param <M> the message class
 */
@PublicEvolving
public final class ProtobufTypeInfo<M extends Message> extends TypeInformation<M> {
    private static final long serialVersionUID = 1L;

    private final Class<M> type;

    private ProtobufTypeInfo(Class<M> type) {
        this.type = type;
    }

    /** Returns the type information for a generated message class. */
    public static <M extends Message> TypeInformation<M> forMessage(Class<M> type) {
        return new ProtobufTypeInfo<>(type);
    }

    @Override
    public TypeSerializer<M> createSerializer(SerializerConfig config) {
        return new ProtobufSerializer<>(type);
    }

    /** The form that Flink 1.20 calls. */
    public TypeSerializer<M> createSerializer(ExecutionConfig config) {
        return new ProtobufSerializer<>(type);
    }

    @Override
    public Class<M> getTypeClass() {
        return type;
    }

    @Override
    public boolean isBasicType() {
        return false;
    }

    @Override
    public boolean isTupleType() {
        return false;
    }

    @Override
    public boolean isKeyType() {
        return false;
    }

    @Override
    public int getArity() {
        return 1;
    }

    @Override
    public int getTotalFields() {
        return 1;
    }

    @Override
    public boolean canEqual(Object other) {
        return other instanceof ProtobufTypeInfo;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ProtobufTypeInfo<?> info && type.equals(info.type);
    }

    @Override
    public int hashCode() {
        return type.getName().hashCode();
    }

    @Override
    public String toString() {
        return "Protobuf<" + type.getName() + ">";
    }
}
