package io.github.flink.gcp.connector.pubsub.source.serializer;

import com.google.protobuf.Timestamp;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.BiConsumer;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** A reusable view of an encoded {@link ReceivedMessage}. What few need is read on request. */
@Internal
public final class IncomingMessage {
    private final WireReader fields = new WireReader();
    private final WireReader nested = new WireReader();

    private byte[] bytes = {};
    private int messageOffset;
    private int messageLength;
    private int dataOffset;
    private int dataLength;
    private long publishMillis;
    private long eventMillis;
    private int deliveryAttempt;
    private long publishBoundMillis = Long.MIN_VALUE;

    public void wrap(byte[] source, int offset, int length) {
        bytes = source;
        messageOffset = 0;
        messageLength = 0;
        deliveryAttempt = 0;
        for (fields.reset(source, offset, length); fields.next(); ) {
            if (fields.field() == ReceivedMessage.MESSAGE_FIELD_NUMBER) {
                messageOffset = fields.offset();
                messageLength = fields.length();
            } else if (fields.field() == ReceivedMessage.DELIVERY_ATTEMPT_FIELD_NUMBER) {
                deliveryAttempt = (int) fields.number();
            }
        }
        dataOffset = 0;
        dataLength = 0;
        publishMillis = 0;
        for (rewind(); fields.next(); ) {
            if (fields.field() == PubsubMessage.DATA_FIELD_NUMBER) {
                dataOffset = fields.offset();
                dataLength = fields.length();
            } else if (fields.field() == PubsubMessage.PUBLISH_TIME_FIELD_NUMBER) {
                readPublishTime();
            }
        }
        eventMillis = publishMillis;
    }

    private void readPublishTime() {
        for (nested.enter(fields); nested.next(); ) {
            if (nested.field() == Timestamp.SECONDS_FIELD_NUMBER) {
                publishMillis += nested.number() * 1000;
            } else if (nested.field() == Timestamp.NANOS_FIELD_NUMBER) {
                publishMillis += nested.number() / 1_000_000;
            }
        }
    }

    private void rewind() {
        fields.reset(bytes, messageOffset, messageLength);
    }

    public boolean hasData() {
        return dataLength > 0;
    }

    /** Returns a copy, which the caller may keep. */
    public byte[] data() {
        return Arrays.copyOfRange(bytes, dataOffset, dataOffset + dataLength);
    }

    public long publishMillis() {
        return publishMillis;
    }

    /** Returns the publish time, unless another was set. */
    public long eventMillis() {
        return eventMillis;
    }

    public void setEventMillis(long millis) {
        eventMillis = millis;
    }

    /**
     * Returns a lower bound on the publish time of the messages that the source has yet to emit, or
     * {@link Long#MIN_VALUE}.
     */
    public long getPublishBoundMillis() {
        return publishBoundMillis;
    }

    /** The value stays for later messages. */
    public void setPublishBoundMillis(long millis) {
        publishBoundMillis = millis;
    }

    /** Returns 0 unless the subscription has a dead-letter policy. */
    public int deliveryAttempt() {
        return deliveryAttempt;
    }

    public String messageId() {
        return text(PubsubMessage.MESSAGE_ID_FIELD_NUMBER);
    }

    public boolean hasOrderingKey() {
        WireReader key = field(PubsubMessage.ORDERING_KEY_FIELD_NUMBER);
        return key != null && key.length() > 0;
    }

    /** Returns "" if the message has none. */
    public String orderingKey() {
        return text(PubsubMessage.ORDERING_KEY_FIELD_NUMBER);
    }

    private String text(int field) {
        return field(field) == null ? "" : fields.string();
    }

    /**
     * Returns a reader that stands on this field of the message, or null. It is valid until the
     * next call.
     */
    public @Nullable WireReader field(int number) {
        rewind();
        return fields.seek(number) ? fields : null;
    }

    /** As {@link #field}, for the value of an attribute. An empty one counts as absent. */
    public @Nullable WireReader attribute(byte[] key) {
        for (rewind(); fields.seek(PubsubMessage.ATTRIBUTES_FIELD_NUMBER); ) {
            if (nested.enter(fields).seek(WireBuffer.MAP_KEY) && nested.holds(key)) {
                return nested.enter(fields).seek(WireBuffer.MAP_VALUE) && nested.length() > 0
                        ? nested
                        : null;
            }
        }
        return null;
    }

    /** Returns the array that those readers point into. */
    public byte[] array() {
        return bytes;
    }

    public void forEachAttribute(BiConsumer<String, String> action) {
        for (rewind(); fields.seek(PubsubMessage.ATTRIBUTES_FIELD_NUMBER); ) {
            String key = nested.enter(fields).seek(WireBuffer.MAP_KEY) ? nested.string() : "";
            String value = nested.enter(fields).seek(WireBuffer.MAP_VALUE) ? nested.string() : "";
            action.accept(key, value);
        }
    }

    public PubsubMessage toProto() throws IOException {
        return PubsubMessage.parser().parseFrom(bytes, messageOffset, messageLength);
    }
}
