package io.github.flink.gcp.connector.testkit.bigquery;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.common.base.Ascii;
import com.google.protobuf.ByteString;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** A condition of comparisons between columns and literals, with SQL's three truth values. */
final class Restriction {
    private static final int FALSE = 0;
    private static final int UNKNOWN = 1;
    private static final int TRUE = 2;
    private static final Set<TableFieldSchema.Type> NUMBERS =
            EnumSet.of(
                    TableFieldSchema.Type.INT64,
                    TableFieldSchema.Type.DOUBLE,
                    TableFieldSchema.Type.NUMERIC,
                    TableFieldSchema.Type.BIGNUMERIC);

    private interface Truth {
        int of(Map<String, Object> row);
    }

    private final SqlTokens tokens;
    private final FakeTable table;

    private Restriction(SqlTokens tokens, FakeTable table) {
        this.tokens = tokens;
        this.table = table;
    }

    static Predicate<Map<String, Object>> parse(SqlTokens tokens, FakeTable table) {
        Truth truth = new Restriction(tokens, table).any();
        return row -> truth.of(row) == TRUE;
    }

    private List<Truth> chain(String operator, Supplier<Truth> operand) {
        List<Truth> operands = new ArrayList<>();
        do {
            operands.add(operand.get());
        } while (tokens.take(operator));
        return operands;
    }

    private Truth any() {
        List<Truth> operands = chain("OR", this::all);
        return row -> operands.stream().mapToInt(operand -> operand.of(row)).max().orElseThrow();
    }

    private Truth all() {
        List<Truth> operands = chain("AND", this::one);
        return row -> operands.stream().mapToInt(operand -> operand.of(row)).min().orElseThrow();
    }

    private Truth one() {
        if (tokens.take("NOT")) {
            Truth inner = one();
            return row -> TRUE - inner.of(row);
        }
        if (tokens.take("(")) {
            Truth inner = any();
            tokens.expect(")");
            return inner;
        }
        String name = tokens.name();
        TableFieldSchema column =
                Values.find(table.schema(), name)
                        .orElseThrow(
                                () -> new IllegalArgumentException("Unrecognized name: " + name));
        if (tokens.take("IS")) {
            boolean not = tokens.take("NOT");
            tokens.expect("NULL");
            return row -> (row.get(column.getName()) == null) != not ? TRUE : FALSE;
        }
        String operator = tokens.next();
        checkArgument(operator.matches("[<>]=?|!?=|<>"), "Syntax error: unexpected '%s'", operator);
        Object literal = literal(column);
        boolean ignoreCase =
                TableResources.fieldsJson(table.resource)
                        .get(table.schema().indexOf(column))
                        .getAsJsonObject()
                        .has("collation");
        return row -> {
            Object value = row.get(column.getName());
            return value == null
                    ? UNKNOWN
                    : holds(value, operator, literal, ignoreCase) ? TRUE : FALSE;
        };
    }

    private Object literal(TableFieldSchema column) {
        String token = tokens.next();
        TableFieldSchema.Type type;
        if (token.endsWith("'")) {
            type =
                    token.startsWith("b")
                            ? TableFieldSchema.Type.BYTES
                            : TableFieldSchema.Type.STRING;
        } else if (token.matches("(?i)true|false")) {
            type = TableFieldSchema.Type.BOOL;
        } else if (token.matches("\\p{Alpha}+")) {
            type = TableResources.type(Ascii.toUpperCase(token));
            token = tokens.next();
            checkArgument(
                    !type.name().contains("TIME") || token.matches(".*\\d\\d:\\d\\d:\\d\\d.*"),
                    "Invalid %s literal",
                    type);
        } else {
            type = TableFieldSchema.Type.NUMERIC;
        }
        checkArgument(
                !Values.isRepeated(column)
                        && (type == column.getType()
                                || (NUMBERS.contains(type) && NUMBERS.contains(column.getType()))),
                "No matching signature for operator with arguments %s, %s",
                column.getType(),
                type);
        String text = SqlTokens.unquote(token);
        return type == TableFieldSchema.Type.BYTES
                ? ByteString.copyFrom(text, StandardCharsets.ISO_8859_1)
                : Values.parse(
                        column.getType() == TableFieldSchema.Type.DOUBLE
                                ? TableFieldSchema.Type.DOUBLE
                                : type,
                        text);
    }

    private static boolean holds(
            Object value, String operator, Object literal, boolean ignoreCase) {
        boolean differs = operator.equals("!=") || operator.equals("<>");
        if (value instanceof Double d && d.isNaN()) {
            return differs;
        }
        int order = compare(value, literal, ignoreCase);
        return differs ? order != 0 : operator.contains(order < 0 ? "<" : order > 0 ? ">" : "=");
    }

    @SuppressWarnings("unchecked")
    private static int compare(Object value, Object literal, boolean ignoreCase) {
        if (value instanceof String string) {
            return ignoreCase
                    ? string.compareToIgnoreCase((String) literal)
                    : compare(
                            ByteString.copyFromUtf8(string),
                            ByteString.copyFromUtf8((String) literal),
                            false);
        }
        if (value instanceof ByteString byteString) {
            return ByteString.unsignedLexicographicalComparator()
                    .compare(byteString, (ByteString) literal);
        }
        if (value instanceof Double d) {
            return Double.compare(d + 0.0, (Double) literal + 0.0);
        }
        return ((Comparable<Object>) (value instanceof Long l ? BigDecimal.valueOf(l) : value))
                .compareTo(literal);
    }
}
