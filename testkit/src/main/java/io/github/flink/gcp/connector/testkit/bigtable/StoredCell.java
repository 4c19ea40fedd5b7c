package io.github.flink.gcp.connector.testkit.bigtable;

import com.google.protobuf.ByteString;
import java.util.Comparator;
import java.util.List;

/** One version of one column. Immutable. */
record StoredCell(
        String family, ByteString qualifier, long micros, ByteString value, List<String> labels) {
    static final Comparator<ByteString> BYTES = ByteString.unsignedLexicographicalComparator();
    static final Comparator<StoredCell> ORDER =
            Comparator.<StoredCell, String>comparing(cell -> cell.family)
                    .thenComparing(cell -> cell.qualifier, BYTES)
                    .thenComparingLong(cell -> -cell.micros);

    StoredCell with(ByteString otherValue, List<String> otherLabels) {
        return new StoredCell(family, qualifier, micros, otherValue, otherLabels);
    }

    boolean isIn(String otherFamily, ByteString otherQualifier) {
        return family.equals(otherFamily) && qualifier.equals(otherQualifier);
    }
}
