package io.github.flink.gcp.connector.testkit.bigquery;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The tokens of a little GoogleSQL. Anything else throws an {@link IllegalArgumentException}. */
final class SqlTokens {
    private static final Pattern TOKEN =
            Pattern.compile(
                    "\\s*+(b?'(?:[^'\\\\\\n\\r]++|\\\\.)*+'|`(?:[^`\\\\\\n\\r]++|\\\\.)*+`|-?\\d[\\d.]*+(?:[eE]-?\\d+)?|\\w++|<=|>=|!=|<>|[()<>=,*])\\s*+");
    private static final Pattern ESCAPE =
            Pattern.compile("\\\\(?:x(\\p{XDigit}{2})|u(\\p{XDigit}{4})|(.))");

    private final ArrayDeque<String> tokens = new ArrayDeque<>();

    SqlTokens(String sql) {
        Matcher matcher = TOKEN.matcher(sql);
        for (int at = 0; at < sql.length(); at = matcher.end()) {
            checkArgument(
                    matcher.region(at, sql.length()).lookingAt(),
                    "Syntax error at character %s",
                    at);
            tokens.add(matcher.group(1));
        }
    }

    String peek() {
        return tokens.isEmpty() ? "" : tokens.getFirst();
    }

    String next() {
        checkArgument(!tokens.isEmpty(), "Syntax error: unexpected end");
        return tokens.removeFirst();
    }

    @CanIgnoreReturnValue
    boolean take(String keyword) {
        return peek().equalsIgnoreCase(keyword) && !next().isEmpty();
    }

    void expect(String keyword) {
        checkArgument(take(keyword), "Syntax error: expected %s but got '%s'", keyword, peek());
    }

    void expectEnd() {
        checkArgument(tokens.isEmpty(), "Syntax error: unexpected '%s'", peek());
    }

    <T> List<T> list(Supplier<T> item) {
        List<T> items = new ArrayList<>();
        do {
            items.add(item.get());
        } while (take(","));
        return items;
    }

    String name() {
        return unquote(next());
    }

    static String unquote(String token) {
        if (!token.endsWith("'") && !token.endsWith("`")) {
            return token;
        }
        return ESCAPE.matcher(token.substring(token.startsWith("b") ? 2 : 1, token.length() - 1))
                .replaceAll(escape ->
                        Matcher.quoteReplacement(
                                escape.group(3) != null
                                        ? escape.group(3)
                                                .replace('n', '\n')
                                                .replace('r', '\r')
                                                .replace('t', '\t')
                                        : Character.toString(
                                                Integer.parseInt(
                                                        escape.group().substring(2), 16))));
    }
}
