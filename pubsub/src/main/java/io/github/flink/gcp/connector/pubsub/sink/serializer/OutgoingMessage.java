package io.github.flink.gcp.connector.pubsub.sink.serializer;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The parts of the message being written. A writer has one, and reuses it for every record. */
@Internal
public final class OutgoingMessage {
    private byte @Nullable [] bytes;
    private ByteString data = ByteString.EMPTY;
    private Map<String, String> attributes = Map.of();
    private @Nullable String orderingKey;

    void setData(byte[] value) {
        bytes = value;
    }

    void set(PubsubMessage message) {
        bytes = null;
        data = message.getData();
        attributes = message.getAttributesMap();
        setOrderingKey(message.getOrderingKey());
    }

    void addAttributes(Map<String, String> more) {
        if (attributes.isEmpty()) {
            attributes = more;
        } else {
            attributes = new LinkedHashMap<>(attributes);
            attributes.putAll(more);
        }
    }

    void setOrderingKey(@Nullable String key) {
        orderingKey = key == null || key.isEmpty() ? null : key;
    }

    /** Forgets the attributes and the key. Every schema sets the data. */
    public void clear() {
        if (!attributes.isEmpty()) {
            attributes = Map.of();
        }
        orderingKey = null;
    }

    public int dataSize() {
        return bytes != null ? bytes.length : data.size();
    }

    public void writeData(int field, WireBuffer target) {
        if (bytes != null) {
            target.writeBytes(field, bytes);
        } else {
            target.writeBytes(field, data);
        }
    }

    public Map<String, String> attributes() {
        return attributes;
    }

    public @Nullable String orderingKey() {
        return orderingKey;
    }

    /** Returns a copy, without null attributes, which a message cannot hold. */
    public PubsubMessage toProto() {
        PubsubMessage.Builder message =
                PubsubMessage.newBuilder()
                        .setData(bytes != null ? ByteString.copyFrom(bytes) : data)
                        .setOrderingKey(Objects.toString(orderingKey, ""));
        attributes.forEach((key, value) -> {
            if (key != null && value != null) {
                message.putAttributes(key, value);
            }
        });
        return message.build();
    }
}
