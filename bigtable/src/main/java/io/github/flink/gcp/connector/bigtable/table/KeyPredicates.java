package io.github.flink.gcp.connector.bigtable.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.base.table.Expressions;
import io.github.flink.gcp.connector.bigtable.BigtableOptions;
import io.github.flink.gcp.connector.bigtable.source.KeyRange;
import io.github.flink.gcp.connector.bigtable.source.KeyRanges;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.jspecify.annotations.Nullable;

/** Translates conditions on the row key into the exact set of keys for which they hold. */
final class KeyPredicates {
    private final Layout layout;

    KeyPredicates(Layout layout) {
        this.layout = layout;
    }

    /** Returns null if the condition is of another kind. */
    @Nullable KeyRanges translate(ResolvedExpression condition) {
        if (!(condition instanceof CallExpression call)) {
            return null;
        }
        FunctionDefinition function = call.getFunctionDefinition();
        List<ResolvedExpression> arguments = condition.getResolvedChildren();
        if (function == BuiltInFunctionDefinitions.AND
                || function == BuiltInFunctionDefinitions.OR) {
            List<KeyRanges> parts = new ArrayList<>();
            for (ResolvedExpression argument : Expressions.flatten(condition, function)) {
                KeyRanges part = translate(argument);
                if (part == null) {
                    return null;
                }
                parts.add(part);
            }
            return function == BuiltInFunctionDefinitions.AND
                    ? parts.stream().reduce(KeyRanges.ALL, KeyRanges::intersect)
                    : KeyRanges.of(parts.stream().flatMap(part -> part.ranges().stream()).toList());
        }
        if (arguments.size() != 2 || !layout.key.isCanonical()) {
            return null;
        }
        boolean flipped = isKey(arguments.get(1));
        byte[] value =
                isKey(arguments.get(flipped ? 1 : 0))
                        ? bytesOf(arguments.get(flipped ? 0 : 1))
                        : null;
        return value == null ? null : compare(function, value, flipped);
    }

    private boolean isKey(ResolvedExpression expression) {
        return expression instanceof FieldReferenceExpression reference
                && reference.getName().equals(layout.keyName);
    }

    private byte @Nullable [] bytesOf(ResolvedExpression expression) {
        if (!(expression instanceof ValueLiteralExpression constant)) {
            return null;
        }
        Object value = constant.getValueAs(Object.class).orElse(null);
        LogicalType key = layout.key.type();
        byte[] bytes = null;
        if (value instanceof String string && layout.key.isString()) {
            bytes = string.getBytes(UTF_8);
        } else if (value instanceof byte[] array && key.is(LogicalTypeRoot.VARBINARY)) {
            bytes = array;
        } else if (value instanceof Number number
                && key.is(LogicalTypeFamily.INTEGER_NUMERIC)
                && expression
                        .getOutputDataType()
                        .getLogicalType()
                        .is(LogicalTypeFamily.INTEGER_NUMERIC)) {
            byte[] narrowed = layout.key.encode(value);
            bytes =
                    ((Number) layout.key.decode(narrowed, 0, narrowed.length)).longValue()
                                    == number.longValue()
                            ? narrowed
                            : null;
        }
        return bytes != null && bytes.length <= BigtableOptions.LONGEST_KEY ? bytes : null;
    }

    private @Nullable KeyRanges compare(
            FunctionDefinition function, byte[] value, boolean flipped) {
        if (function == BuiltInFunctionDefinitions.EQUALS) {
            return KeyRanges.of(List.of(KeyRange.key(value)));
        }
        // Only text sorts in SQL as its bytes do: negative numbers come last in Bigtable.
        if (!layout.key.isString()) {
            return null;
        }
        if (function == BuiltInFunctionDefinitions.LIKE) {
            String pattern = new String(value, UTF_8);
            return !flipped && pattern.matches("[^%_\\\\]+%")
                    ? KeyRanges.of(List.of(KeyRange.prefix(Arrays.copyOf(value, value.length - 1))))
                    : null;
        }
        boolean below =
                function == BuiltInFunctionDefinitions.LESS_THAN
                        || function == BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL;
        boolean strict =
                function == BuiltInFunctionDefinitions.LESS_THAN
                        || function == BuiltInFunctionDefinitions.GREATER_THAN;
        if (!below && !strict && function != BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL) {
            return null;
        }
        ByteString key = ByteString.copyFrom(value);
        return below != flipped
                ? KeyRanges.before(strict ? key : KeyRange.successor(key))
                : KeyRanges.from(strict ? KeyRange.successor(key) : key);
    }
}
