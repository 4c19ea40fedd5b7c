package io.github.flink.gcp.connector.testing;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Implements the few methods of a wide interface that a test needs. Any other throws. */
public final class Stub {
    private Stub() {}

    /** Answers each method with the value under its name. */
    public static <T> T of(Class<T> type, Map<String, Object> answers) {
        return answering(
                type,
                (method, arguments) ->
                        requireNonNull(answers.get(method), () -> "No stub for " + method));
    }

    public static <T> T answering(
            Class<T> type, BiFunction<String, Object[], @Nullable Object> answer) {
        return type.cast(
                Proxy.newProxyInstance(
                        type.getClassLoader(),
                        new Class<?>[] {type},
                        (proxy, method, arguments) -> answer.apply(method.getName(), arguments)));
    }
}
