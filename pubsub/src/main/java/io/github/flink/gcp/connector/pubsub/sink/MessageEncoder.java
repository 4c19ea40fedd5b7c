package io.github.flink.gcp.connector.pubsub.sink;

import static io.github.flink.gcp.connector.base.failure.BadRecordException.require;
import static io.github.flink.gcp.connector.transport.wire.WireBuffer.sizeOfDelimited;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.pubsub.sink.serializer.OutgoingMessage;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.util.Map;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.jspecify.annotations.Nullable;

/** Checks a message against Pub/Sub's limits, and writes it as a field of a Publish request. */
final class MessageEncoder {
    /** No request is larger. A message just below is for the service to judge. */
    static final int MAX_MESSAGE_BYTES = 10_485_760;

    private static final int MAX_ATTRIBUTES = 100;
    private static final int MAX_KEY_BYTES = 256;
    private static final int MAX_VALUE_BYTES = 1024;
    private static final int MAX_ORDERING_KEY_BYTES = 1024;

    /** The encoded attributes and ordering key of the measured message. */
    private final WireBuffer labels = new WireBuffer(256);

    private final @Nullable AttributeStamps stamps;
    private int messageBytes;

    MessageEncoder(@Nullable AttributeStamps stamps) {
        this.stamps = stamps;
    }

    /**
     * Returns how many bytes {@link #write} will then write.
     *
     * @throws BadRecordException if Pub/Sub would refuse the message
     */
    int measure(OutgoingMessage message, SinkWriter.Context record) {
        labels.clear();
        int stamped = stamps == null ? 0 : stamps.append(message.attributes(), record, labels);
        if (!message.attributes().isEmpty()) {
            encodeAttributes(message.attributes(), stamped);
        }
        int dataBytes = message.dataSize();
        require(
                dataBytes > 0 || labels.size() > 0,
                "the message has neither data nor an attribute. Filter it out, or give it an attribute");
        String orderingKey = message.orderingKey();
        if (orderingKey != null) {
            byte[] key = utf8(orderingKey, MAX_ORDERING_KEY_BYTES, "its ordering key");
            labels.reserve(sizeOfDelimited(PubsubMessage.ORDERING_KEY_FIELD_NUMBER, key.length));
            labels.writeBytes(PubsubMessage.ORDERING_KEY_FIELD_NUMBER, key);
        }
        long size = (long) dataBytes + labels.size();
        if (size > MAX_MESSAGE_BYTES) {
            throw tooLarge("the message", size, MAX_MESSAGE_BYTES);
        }
        messageBytes =
                labels.size()
                        + (dataBytes == 0
                                ? 0
                                : sizeOfDelimited(PubsubMessage.DATA_FIELD_NUMBER, dataBytes));
        return sizeOfDelimited(PublishRequest.MESSAGES_FIELD_NUMBER, messageBytes);
    }

    void write(OutgoingMessage message, WireBuffer request) {
        request.beginDelimited(PublishRequest.MESSAGES_FIELD_NUMBER, messageBytes);
        if (message.dataSize() > 0) {
            message.writeData(PubsubMessage.DATA_FIELD_NUMBER, request);
        }
        if (labels.size() > 0) {
            request.writeRaw(labels);
        }
    }

    private void encodeAttributes(Map<String, String> attributes, int stamped) {
        int count = stamped;
        for (Map.Entry<String, String> attribute : attributes.entrySet()) {
            String name = attribute.getKey();
            if (name == null || name.isEmpty()) {
                throw new BadRecordException("an attribute has no key");
            }
            if (name.startsWith("googclient_")) {
                // Google's clients add these to what they receive; they are not the user's.
                continue;
            }
            byte[] key = utf8(name, MAX_KEY_BYTES, "an attribute's key");
            if (name.regionMatches(true, 0, "goog", 0, 4)) {
                throw new BadRecordException("attribute '" + name + "' starts with 'goog'");
            }
            if (attribute.getValue() == null) {
                throw new BadRecordException("attribute '" + name + "' is null");
            }
            byte[] value = attribute.getValue().getBytes(UTF_8);
            if (value.length > MAX_VALUE_BYTES) {
                throw tooLarge("attribute '" + name + "'", value.length, MAX_VALUE_BYTES);
            }
            if (++count > MAX_ATTRIBUTES) {
                throw BadRecordException.tooLarge(
                        "the message",
                        (long) attributes.size() + stamped,
                        "attributes",
                        "Pub/Sub",
                        MAX_ATTRIBUTES);
            }
            labels.appendMapEntry(PubsubMessage.ATTRIBUTES_FIELD_NUMBER, key, value);
        }
    }

    private static byte[] utf8(String text, int limit, String what) {
        byte[] bytes = text.getBytes(UTF_8);
        if (bytes.length > limit) {
            throw tooLarge(what, bytes.length, limit);
        }
        return bytes;
    }

    private static BadRecordException tooLarge(String what, long size, int limit) {
        return BadRecordException.tooLarge(what, size, "bytes", "Pub/Sub", limit);
    }
}
