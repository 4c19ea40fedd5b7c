package io.github.flink.gcp.connector.pubsub.source.reader;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.StreamingPullResponse.SubscriptionProperties;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import io.github.flink.gcp.connector.pubsub.source.watermark.StreamProgress;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import io.github.flink.gcp.connector.transport.wire.WireMethods;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** One StreamingPull response, still encoded, and the ack ids that were copied out of it. */
final class Delivery {
    private static final int MESSAGES = StreamingPullResponse.RECEIVED_MESSAGES_FIELD_NUMBER;
    private static final int OVERHEAD_BYTES = 160;

    final byte[] bytes;

    final AckIds ids;
    final boolean ordered;

    // Set by the stream, before the response is queued.
    @SuppressWarnings("NullAway.Init")
    StreamProgress stream;

    @SuppressWarnings("NullAway.Init")
    StreamProgress.Receipt receipt;

    // Of the messages that the task thread has emitted.
    long minPublishMillis = Long.MAX_VALUE;
    long minEventMillis = Long.MAX_VALUE;

    private final WireReader cursor = new WireReader();

    /** Runs on an I/O thread. */
    Delivery(InputStream response, AckTarget.Targets subscription) {
        bytes = WireMethods.readFully(response);
        SubscriptionProperties properties = propertiesOf(bytes);
        ids = packIds(bytes, subscription, properties.getExactlyOnceDeliveryEnabled());
        ordered = properties.getMessageOrderingEnabled();
        cursor.reset(bytes);
    }

    private static SubscriptionProperties propertiesOf(byte[] response) {
        WireReader fields = new WireReader().reset(response);
        try {
            return fields.seek(StreamingPullResponse.SUBSCRIPTION_PROPERTIES_FIELD_NUMBER)
                    ? SubscriptionProperties.parseFrom(fields.copy())
                    : SubscriptionProperties.getDefaultInstance();
        } catch (InvalidProtocolBufferException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static AckIds packIds(
            byte[] bytes, AckTarget.Targets subscription, boolean exactlyOnce) {
        WireReader messages = new WireReader();
        WireReader id = new WireReader();
        int count = 0;
        int size = 0;
        for (messages.reset(bytes); messages.seek(MESSAGES); count++) {
            checkArgument(
                    id.enter(messages).seek(ReceivedMessage.ACK_ID_FIELD_NUMBER),
                    "A received message has no ack id");
            size += WireBuffer.sizeOfDelimited(AckIds.FIELD, id.length());
        }
        WireBuffer packed = new WireBuffer(size);
        for (messages.reset(bytes); messages.seek(MESSAGES); ) {
            id.enter(messages).seek(ReceivedMessage.ACK_ID_FIELD_NUMBER);
            packed.writeBytes(AckIds.FIELD, bytes, id.offset(), id.length());
        }
        return new AckIds(subscription, packed.array(), count, exactlyOnce);
    }

    /** Returns 0 unless the subscription has a dead-letter policy. */
    int findMaxDeliveryAttempt() {
        WireReader fields = new WireReader();
        int max = 0;
        for (WireReader messages = new WireReader().reset(bytes); messages.seek(MESSAGES); ) {
            for (fields.enter(messages); fields.next(); ) {
                if (fields.field() == ReceivedMessage.DELIVERY_ATTEMPT_FIELD_NUMBER) {
                    max = Math.max(max, (int) fields.number());
                }
            }
        }
        return max;
    }

    long heapBytes() {
        return (long) bytes.length + OVERHEAD_BYTES;
    }

    /** Points the view at the next message. There must be one. */
    void next(IncomingMessage view) {
        cursor.seek(MESSAGES);
        view.wrap(bytes, cursor.offset(), cursor.length());
    }
}
