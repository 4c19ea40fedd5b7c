package io.github.flink.gcp.connector.base.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.base.CharMatcher;
import com.google.common.primitives.Bytes;
import io.github.flink.gcp.connector.base.PrivateFields;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.flink.api.common.serialization.DeserializationSchema;

/**
 * Splits CSV at the line breaks outside quotes, and omits blank lines and comments.
 *
 * @param quote -1 if there is none
 * @param escape -1 if there is none
 */
record CsvSplitter(int separator, int quote, int escape, boolean allowsComments)
        implements PayloadSplitter {

    private static final String BYTE_ORDER_MARK = toLatin1(0xFEFF);

    /** Takes the dialect from the schema that {@code format} gives to its parser. */
    static CsvSplitter create(DeserializationSchema<?> format) {
        try {
            Object schema =
                    requireNonNull(
                            PrivateFields.read(
                                    PrivateFields.find(format.getClass(), "csvSchema")
                                            .orElseThrow(),
                                    format));
            Class<?> type = schema.getClass();
            return new CsvSplitter(
                    (Character) type.getMethod("getColumnSeparator").invoke(schema),
                    (Integer) type.getMethod("getQuoteChar").invoke(schema),
                    (Integer) type.getMethod("getEscapeChar").invoke(schema),
                    (Boolean) type.getMethod("allowsComments").invoke(schema));
        } catch (ReflectiveOperationException | NoSuchElementException e) {
            throw new LinkageError("Cannot read the dialect of " + format.getClass().getName(), e);
        }
    }

    @Override
    public List<byte[]> split(byte[] encoded) {
        byte[] payload = PayloadSplitter.transcodeToUtf8(encoded);
        if (payload.length > 0
                && payload[0] >= 0
                && !Bytes.contains(payload, (byte) '\n')
                && !Bytes.contains(payload, (byte) '\r')) {
            return List.of(payload);
        }
        // Invalid UTF-8 must reach the format unchanged, so the parts are cut from the bytes.
        String text = new String(payload, StandardCharsets.ISO_8859_1);
        List<byte[]> lines = new ArrayList<>();
        int start = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length() : 0;
        while (start < payload.length) {
            boolean comment = allowsComments && isComment(text, start);
            int end = findLineEnd(text, start, comment);
            if (!comment && !CharMatcher.is(' ').matchesAllOf(text.subSequence(start, end))) {
                lines.add(Arrays.copyOfRange(payload, start, end));
            }
            start = end + 1;
        }
        return Collections.unmodifiableList(lines);
    }

    private static boolean isComment(String text, int start) {
        int first = CharMatcher.isNot(' ').indexIn(text, start);
        return first >= 0 && text.charAt(first) == '#';
    }

    private int findLineEnd(String text, int start, boolean comment) {
        String separatorBytes = toLatin1(separator);
        String quoteBytes = toLatin1(quote);
        String escapeBytes = toLatin1(escape);
        boolean quoted = false;
        // A quote opens at a field's start, and directly after a closing quote, which it escapes.
        boolean quoteOpens = true;
        int index = start;
        while (index < text.length()) {
            if (!quoted && (text.charAt(index) == '\n' || text.charAt(index) == '\r')) {
                return index;
            }
            if (comment) {
                index++;
            } else if ((quoted || quoteOpens) && quote >= 0 && text.startsWith(quoteBytes, index)) {
                quoted = !quoted;
                quoteOpens = true;
                index += quoteBytes.length();
            } else if (escape >= 0 && text.startsWith(escapeBytes, index)) {
                quoteOpens = false;
                index += escapeBytes.length() + 1;
            } else {
                quoteOpens = text.startsWith(separatorBytes, index);
                index += quoteOpens ? separatorBytes.length() : 1;
            }
        }
        return text.length();
    }

    /** Returns the UTF-8 bytes of {@code character}, one per char. */
    private static String toLatin1(int character) {
        return new String(
                String.valueOf((char) character).getBytes(UTF_8), StandardCharsets.ISO_8859_1);
    }
}
