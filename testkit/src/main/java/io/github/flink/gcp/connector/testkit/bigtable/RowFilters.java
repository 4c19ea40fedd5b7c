package io.github.flink.gcp.connector.testkit.bigtable;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.bigtable.admin.v2.Table;
import com.google.bigtable.v2.RowFilter;
import com.google.bigtable.v2.TimestampRange;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Checks and evaluates row filters. It takes Java's regular expressions for RE2's. */
final class RowFilters {
    private static final LoadingCache<String, Pattern> PATTERNS =
            CacheBuilder.newBuilder()
                    .maximumSize(1000)
                    .build(
                            CacheLoader.from(regex ->
                                    Pattern.compile(
                                            regex.replace("\\C", "(?s:.)"), Pattern.UNIX_LINES)));

    private RowFilters() {}

    static void check(RowFilter filter, Table table) {
        Rpc.require(
                filter.getSerializedSize() <= 20_480,
                "The filter has %d bytes",
                filter.getSerializedSize());
        check(filter, table, 1);
    }

    private static void check(RowFilter filter, Table table, int depth) {
        Rpc.require(depth <= 20, "The filter is nested too deeply");
        Rpc.require(
                !filter.getFamilyNameRegexFilter().contains(":"),
                "A family pattern must have no colon");
        String family =
                filter.hasColumnRangeFilter()
                        ? filter.getColumnRangeFilter().getFamilyName()
                        : filter.getFamilyNameRegexFilter();
        if (family.matches("\\w+") && !table.containsColumnFamilies(family)) {
            throw Rpc.error(Status.Code.NOT_FOUND, "Requested column family not found: " + family);
        }
        RowFilter.Condition condition = filter.getCondition();
        Iterables.concat(
                        filter.getChain().getFiltersList(),
                        filter.getInterleave().getFiltersList(),
                        filter.hasCondition()
                                ? List.of(
                                        condition.getPredicateFilter(),
                                        condition.getTrueFilter(),
                                        condition.getFalseFilter())
                                : List.of())
                .forEach(part -> check(part, table, depth + 1));
    }

    static List<StoredCell> apply(RowFilter filter, ByteString key, List<StoredCell> cells) {
        return switch (filter.getFilterCase()) {
            case CHAIN -> {
                List<StoredCell> left = cells;
                for (RowFilter step : filter.getChain().getFiltersList()) {
                    left = apply(step, key, left);
                }
                yield left;
            }
            case INTERLEAVE ->
                    list(
                            filter.getInterleave().getFiltersList().stream()
                                    .flatMap(branch -> apply(branch, key, cells).stream())
                                    .sorted(StoredCell.ORDER));
            case CONDITION -> {
                RowFilter.Condition condition = filter.getCondition();
                boolean matched = !apply(condition.getPredicateFilter(), key, cells).isEmpty();
                boolean given = matched ? condition.hasTrueFilter() : condition.hasFalseFilter();
                yield given
                        ? apply(
                                matched ? condition.getTrueFilter() : condition.getFalseFilter(),
                                key,
                                cells)
                        : List.of();
            }
            case CELLS_PER_ROW_OFFSET_FILTER ->
                    list(cells.stream().skip(filter.getCellsPerRowOffsetFilter()));
            case CELLS_PER_ROW_LIMIT_FILTER ->
                    list(cells.stream().limit(filter.getCellsPerRowLimitFilter()));
            case CELLS_PER_COLUMN_LIMIT_FILTER -> {
                int limit = filter.getCellsPerColumnLimitFilter();
                yield list(
                        IntStream.range(0, cells.size())
                                .filter(i ->
                                        i < limit
                                                || !cells.get(i - limit)
                                                        .isIn(
                                                                cells.get(i).family(),
                                                                cells.get(i).qualifier()))
                                .mapToObj(cells::get));
            }
            case STRIP_VALUE_TRANSFORMER ->
                    list(cells.stream().map(cell -> cell.with(ByteString.EMPTY, cell.labels())));
            case APPLY_LABEL_TRANSFORMER ->
                    list(
                            cells.stream()
                                    .map(cell ->
                                            cell.with(
                                                    cell.value(),
                                                    List.of(filter.getApplyLabelTransformer()))));
            default -> list(cells.stream().filter(cell -> passes(filter, key, cell)));
        };
    }

    private static boolean passes(RowFilter filter, ByteString key, StoredCell cell) {
        return switch (filter.getFilterCase()) {
            case FILTER_NOT_SET, PASS_ALL_FILTER -> true;
            case BLOCK_ALL_FILTER -> false;
            case ROW_KEY_REGEX_FILTER -> matches(filter.getRowKeyRegexFilter(), key);
            case FAMILY_NAME_REGEX_FILTER ->
                    matches(
                            filter.getFamilyNameRegexFilterBytes(),
                            ByteString.copyFromUtf8(cell.family()));
            case COLUMN_QUALIFIER_REGEX_FILTER ->
                    matches(filter.getColumnQualifierRegexFilter(), cell.qualifier());
            case VALUE_REGEX_FILTER -> matches(filter.getValueRegexFilter(), cell.value());
            case TIMESTAMP_RANGE_FILTER -> within(filter.getTimestampRangeFilter(), cell.micros());
            case COLUMN_RANGE_FILTER ->
                    cell.family().equals(filter.getColumnRangeFilter().getFamilyName())
                            && within(filter.getColumnRangeFilter(), cell.qualifier());
            case VALUE_RANGE_FILTER -> within(filter.getValueRangeFilter(), cell.value());
            default ->
                    throw Rpc.error(
                            Status.Code.UNIMPLEMENTED, "The fake has no " + filter.getFilterCase());
        };
    }

    private static boolean matches(ByteString regex, ByteString bytes) {
        return PATTERNS.getUnchecked(regex.toString(ISO_8859_1))
                .matcher(bytes.toString(ISO_8859_1))
                .matches();
    }

    static boolean within(TimestampRange range, long micros) {
        return micros >= range.getStartTimestampMicros()
                && (range.getEndTimestampMicros() == 0 || micros < range.getEndTimestampMicros());
    }

    /** The ranges of columns and values name their bounds alike. */
    private static boolean within(Message range, ByteString bytes) {
        return range.getAllFields().entrySet().stream()
                .filter(bound -> bound.getValue() instanceof ByteString)
                .allMatch(bound -> {
                    String name = bound.getKey().getName();
                    int side = StoredCell.BYTES.compare(bytes, (ByteString) bound.getValue());
                    return side == 0
                            ? name.endsWith("closed")
                            : (side > 0) == name.startsWith("start");
                });
    }

    private static List<StoredCell> list(Stream<StoredCell> cells) {
        return cells.toList();
    }
}
