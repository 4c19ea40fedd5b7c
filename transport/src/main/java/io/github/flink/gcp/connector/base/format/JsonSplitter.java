package io.github.flink.gcp.connector.base.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * Splits concatenated JSON documents, such as one per line. It only matches brackets, since a
 * second pass of a parser would double the cost of a message. Text that follows a document becomes
 * a part of its own, which the format then rejects.
 */
final class JsonSplitter implements PayloadSplitter {
    private static final int INCOMPLETE = -1;
    private static final byte[] UTF_8_BYTE_ORDER_MARK = "\uFEFF".getBytes(UTF_8);

    @Override
    public List<byte[]> split(byte[] payload) {
        byte[] json = PayloadSplitter.transcodeToUtf8(payload);
        int start = skipWhitespace(json, 0);
        int end = findDocumentEnd(json, start);
        if (start == json.length
                || (end != INCOMPLETE && skipWhitespace(json, end) == json.length)) {
            return List.of(json);
        }
        List<byte[]> documents = new ArrayList<>();
        boolean malformed = false;
        while (start < json.length) {
            // After an incomplete document only lines tell where the next starts. That matters to a
            // format that ignores parse errors.
            end = malformed ? INCOMPLETE : findDocumentEnd(json, start);
            malformed = end == INCOMPLETE;
            end = malformed ? findNextObjectLine(json, start) : end;
            documents.add(Arrays.copyOfRange(json, start, end));
            start = skipWhitespace(json, end);
        }
        return Collections.unmodifiableList(documents);
    }

    private static int findNextObjectLine(byte[] json, int from) {
        int index = from + 1;
        while (index < json.length && !(json[index - 1] == '\n' && json[index] == '{')) {
            index++;
        }
        return index;
    }

    /** Also skips control characters and byte order marks. */
    private static int skipWhitespace(byte[] json, int from) {
        int index = from;
        while (index < json.length) {
            if (json[index] >= 0 && json[index] <= ' ') {
                index++;
            } else if (hasByteOrderMark(json, index)) {
                index += UTF_8_BYTE_ORDER_MARK.length;
            } else {
                break;
            }
        }
        return index;
    }

    private static boolean hasByteOrderMark(byte[] json, int index) {
        int end = index + UTF_8_BYTE_ORDER_MARK.length;
        return json[index] < 0
                && end <= json.length
                && Arrays.equals(json, index, end, UTF_8_BYTE_ORDER_MARK, 0, end - index);
    }

    /** Returns {@link #INCOMPLETE} unless a complete object or array is at {@code start}. */
    private static int findDocumentEnd(byte[] json, int start) {
        if (start == json.length || (json[start] != '{' && json[start] != '[')) {
            return INCOMPLETE;
        }
        int depth = 0;
        int index = start;
        while (index < json.length) {
            byte next = json[index++];
            if (next == '"') {
                index = findStringEnd(json, index);
            } else if (next == '{' || next == '[') {
                depth++;
            } else if ((next == '}' || next == ']') && --depth == 0) {
                return index;
            }
        }
        return INCOMPLETE;
    }

    private static int findStringEnd(byte[] json, int from) {
        int index = from;
        while (index < json.length && json[index] != '"') {
            index += json[index] == '\\' ? 2 : 1;
        }
        return index + 1;
    }
}
