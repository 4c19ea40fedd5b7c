package io.github.flink.gcp.connector.bigtable.source;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.bigtable.v2.StreamPartition;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.bigtable.Printable;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * The row keys from a start, inclusive, to an end, exclusive, in the order of their unsigned bytes.
 */
@PublicEvolving
public final class KeyRange implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final Comparator<ByteString> ORDER =
            ByteString.unsignedLexicographicalComparator();
    private static final ByteString ZERO = ByteString.copyFrom(new byte[1]);

    /** Every key. */
    public static final KeyRange ALL = new KeyRange(ByteString.EMPTY, ByteString.EMPTY);

    private final ByteString start;

    /** Empty for no end. */
    private final ByteString end;

    @Internal
    public KeyRange(ByteString start, ByteString end) {
        this.start = start;
        this.end = end;
    }

    /**
     * Returns the keys from {@code start} up to but without {@code end}. An empty one is no bound.
     *
     * @throws IllegalArgumentException if the end is not after the start
     */
    public static KeyRange of(byte[] start, byte[] end) {
        KeyRange range = new KeyRange(ByteString.copyFrom(start), ByteString.copyFrom(end));
        checkArgument(
                !range.isEmpty(),
                "the range %s holds no key, since its end is not after its start",
                range);
        return range;
    }

    /** As {@link #of(byte[], byte[])}, for keys in UTF-8. */
    public static KeyRange of(String start, String end) {
        return of(start.getBytes(UTF_8), end.getBytes(UTF_8));
    }

    /** Returns the keys that start with these bytes. */
    public static KeyRange prefix(byte[] prefix) {
        int length = prefix.length;
        while (length > 0 && prefix[length - 1] == (byte) 0xFF) {
            length--;
        }
        byte[] end = Arrays.copyOf(prefix, length);
        if (length > 0) {
            end[length - 1]++;
        }
        return of(prefix, end);
    }

    /** Returns the keys that start with this text, in UTF-8. */
    public static KeyRange prefix(String prefix) {
        return prefix(prefix.getBytes(UTF_8));
    }

    /** Returns one key. */
    public static KeyRange key(byte[] key) {
        return new KeyRange(ByteString.copyFrom(key), successor(ByteString.copyFrom(key)));
    }

    @Internal
    public static ByteString successor(ByteString key) {
        return key.concat(ZERO);
    }

    /** Takes a change stream's partition, whose start is closed and whose end is open. */
    @Internal
    public static KeyRange of(StreamPartition partition) {
        return new KeyRange(
                partition.getRowRange().getStartKeyClosed(),
                partition.getRowRange().getEndKeyOpen());
    }

    @Internal
    public ByteString start() {
        return start;
    }

    @Internal
    public ByteString end() {
        return end;
    }

    @Internal
    public boolean isEmpty() {
        return !end.isEmpty() && ORDER.compare(start, end) >= 0;
    }

    @Internal
    public boolean isOneKey() {
        return end.size() == start.size() + 1 && end.equals(successor(start));
    }

    /** Returns whether the range ends at or before this key. */
    @Internal
    public boolean endsBy(ByteString key) {
        return !end.isEmpty() && ORDER.compare(end, key) <= 0;
    }

    @Internal
    public boolean startsAfter(ByteString key) {
        return ORDER.compare(start, key) > 0;
    }

    /** Returns the keys that are in both, which may be none. */
    @Internal
    public KeyRange intersect(KeyRange other) {
        return new KeyRange(
                startsAfter(other.start) ? start : other.start,
                other.end.isEmpty() || endsBy(other.end) ? end : other.end);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof KeyRange keyRange
                && start.equals(keyRange.start)
                && end.equals(keyRange.end);
    }

    @Override
    public int hashCode() {
        return Objects.hash(start, end);
    }

    @Override
    public String toString() {
        return "["
                + Printable.of(start.toByteArray())
                + ","
                + Printable.of(end.toByteArray())
                + ")";
    }
}
