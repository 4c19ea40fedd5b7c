package io.github.flink.gcp.connector.bigtable.table;

import static com.google.common.base.Preconditions.checkArgument;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * The equalities of a lookup join: one on the row key, and any on cells, which the planner leaves
 * to the connector too.
 */
final class JoinKeys implements Serializable {
    private static final long serialVersionUID = 1L;

    private final int[] fields;
    private final List<CellCodec> codecs = new ArrayList<>();

    private final int rowKey;

    JoinKeys(Selection selection, int[][] joined) {
        Layout layout = selection.layout;
        fields = Arrays.stream(joined).mapToInt(path -> path[0]).toArray();
        rowKey =
                IntStream.range(0, fields.length)
                        .filter(i -> selection.isKey(fields[i]))
                        .findFirst()
                        .orElse(-1);
        checkArgument(
                rowKey >= 0,
                "A lookup join with Bigtable needs an equality on the row key '%s', or 'lookup.cache' = 'FULL'.",
                layout.keyName);
        for (int field : fields) {
            int[] path = field < selection.paths.length ? selection.paths[field] : new int[0];
            checkArgument(
                    selection.isKey(field) || path.length > 1,
                    "A lookup join with Bigtable can compare cells, but not a whole family or metadata.");
            codecs.add(
                    selection.isKey(field)
                            ? layout.key
                            : layout.familyAt(path[0]).codecs.get(path[1]));
        }
    }

    /**
     * Returns a copy of each value in bytes, as the caller may reuse the row, or null if one is
     * NULL and so equals nothing.
     */
    byte @Nullable [][] encode(RowData keys) {
        return encode(keys, i -> i);
    }

    private byte @Nullable [][] encode(RowData row, IntUnaryOperator position) {
        byte[][] values = new byte[fields.length][];
        for (int i = 0; i < fields.length; i++) {
            Object value = codecs.get(i).read(row, position.applyAsInt(i));
            if (value == null) {
                return null;
            }
            values[i] = codecs.get(i).encode(value).clone();
        }
        return values;
    }

    byte @Nullable [] rowKey(byte @Nullable [][] values) {
        return values == null ? null : values[rowKey];
    }

    boolean comparesCells() {
        return fields.length > 1;
    }

    /** Returns those of a key's rows whose cells are equal too. */
    Collection<RowData> matching(byte @Nullable [][] values, Collection<RowData> rows) {
        return rows.stream()
                .filter(row -> Arrays.deepEquals(values, encode(row, i -> fields[i])))
                .toList();
    }
}
