package io.github.flink.gcp.connector.pubsub.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.math.IntMath;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.failure.FailedElement;
import io.github.flink.gcp.connector.base.failure.FailureHandlerContext;
import java.io.IOException;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CodingErrorAction;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Version 1 of the stored form of a dead letter, which the manual describes. Any record and any
 * error fit Pub/Sub's limits in it.
 */
final class LetterFormat {
    private static final int PART_BYTES = 8_000_000;
    private static final int LONGEST_ATTRIBUTE_BYTES = 1024;

    private final FailureHandlerContext context;
    private final @Nullable RowType rows;
    private @Nullable TypeSerializer<Object> elements;

    LetterFormat(FailureHandlerContext context, @Nullable RowType rows) {
        this.context = context;
        this.rows = rows;
    }

    /** Returns the letter's messages: one, unless the record is too large for that. */
    List<PubsubMessage> write(FailedElement failed) throws IOException {
        PubsubMessage.Builder letter = PubsubMessage.newBuilder();
        ByteString record = describeRecord(failed, letter);
        int parts = Math.max(1, IntMath.divide(record.size(), PART_BYTES, RoundingMode.CEILING));
        put(letter, "version", 1);
        put(letter, "connector", failed.getConnector());
        put(letter, "destination", failed.describeDestination());
        put(letter, "error", failed.getErrorMessage());
        put(letter, "cause", failed.describeCause());
        put(letter, "timestamp", Instant.now());
        put(letter, "subtask", context.getSubtaskIndex());
        put(letter, "id", UUID.randomUUID());
        put(letter, "parts", parts);
        List<PubsubMessage> messages = new ArrayList<>();
        for (int part = 0; part < parts; part++) {
            int start = part * PART_BYTES;
            put(letter, "part", part);
            messages.add(
                    letter.setData(
                                    record.substring(
                                            start,
                                            start + Math.min(PART_BYTES, record.size() - start)))
                            .build());
        }
        return messages;
    }

    /** Labels the letter with the record's form, and returns the record in that form. */
    private ByteString describeRecord(FailedElement failed, PubsubMessage.Builder letter)
            throws IOException {
        Object element = failed.getElement();
        if (rows != null && element instanceof RowData rowData) {
            put(letter, "format", "json");
            put(letter, "row-kind", rowData.getRowKind().shortString());
            return ByteString.copyFromUtf8(new LetterJson().of(rows, element).toString());
        }
        Object record = failed.getPayloadBytes() != null ? failed.toMessage() : element;
        if (record instanceof Message message) {
            put(letter, "format", "protobuf");
            put(letter, "type", message.getDescriptorForType().getFullName());
            return message.toByteString();
        }
        if (record instanceof String string) {
            put(letter, "format", "text");
            return ByteString.copyFromUtf8(string);
        }
        if (record instanceof byte[] array) {
            put(letter, "format", "bytes");
            return ByteString.copyFrom(array);
        }
        if (record == null) {
            put(letter, "format", "null");
            return ByteString.EMPTY;
        }
        put(letter, "format", "flink");
        put(letter, "type", record.getClass().getName());
        if (elements == null) {
            elements = context.createElementSerializer();
        }
        DataOutputSerializer out = new DataOutputSerializer(256);
        elements.serialize(record, out);
        return ByteString.copyFrom(out.getSharedBuffer(), 0, out.length());
    }

    /** Cuts the value at a character, if it is too long. */
    private static void put(PubsubMessage.Builder letter, String name, @Nullable Object value) {
        ByteBuffer bytes = ByteBuffer.allocate(LONGEST_ATTRIBUTE_BYTES);
        UTF_8.newEncoder()
                .onMalformedInput(CodingErrorAction.REPLACE)
                .encode(CharBuffer.wrap(String.valueOf(value)), bytes, true);
        letter.putAttributes("dlq-" + name, new String(bytes.array(), 0, bytes.position(), UTF_8));
    }
}
