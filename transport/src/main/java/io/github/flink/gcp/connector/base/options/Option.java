package io.github.flink.gcp.connector.base.options;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Splitter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.MemorySize;
import org.jspecify.annotations.Nullable;

/**
 * The one definition of an option: its {@link ConfigOption}, the builder method that sets it, and
 * the check that cleans or refuses a value.
 */
@Internal
public final class Option<T> {
    private final ConfigOption<T> config;
    private final String method;
    private final UnaryOperator<T> check;

    private Option(ConfigOption<T> config, String method, UnaryOperator<T> check) {
        this.config = config;
        this.method = method;
        this.check = check;
    }

    private static <T> Option<T> of(
            ConfigOptions.TypedConfigOptionBuilder<T> type, @Nullable T usual, String meaning) {
        return of(usual == null ? type.noDefaultValue() : type.defaultValue(usual), meaning);
    }

    private static <T> Option<T> of(ConfigOption<T> config, String meaning) {
        return new Option<>(config.withDescription(meaning), "", UnaryOperator.identity());
    }

    public static Option<String> text(String key, String meaning) {
        return text(key, null, meaning);
    }

    public static Option<String> text(String key, @Nullable String usual, String meaning) {
        return of(ConfigOptions.key(key).stringType(), usual, meaning);
    }

    public static Option<Boolean> flag(String key, @Nullable Boolean usual, String meaning) {
        return of(ConfigOptions.key(key).booleanType(), usual, meaning);
    }

    public static Option<Integer> number(String key, String meaning) {
        return number(key, null, meaning);
    }

    public static Option<Integer> number(String key, @Nullable Integer usual, String meaning) {
        return of(ConfigOptions.key(key).intType(), usual, meaning);
    }

    public static Option<Long> createLongOption(String key, String meaning) {
        return of(ConfigOptions.key(key).longType(), null, meaning);
    }

    public static Option<Double> rate(String key, String meaning) {
        return of(ConfigOptions.key(key).doubleType(), null, meaning);
    }

    public static Option<Duration> duration(String key, String meaning) {
        return duration(key, null, meaning);
    }

    public static Option<Duration> duration(String key, @Nullable Duration usual, String meaning) {
        return of(ConfigOptions.key(key).durationType(), usual, meaning);
    }

    public static Option<MemorySize> size(String key, String meaning) {
        return of(ConfigOptions.key(key).memoryType(), null, meaning);
    }

    public static <E extends Enum<E>> Option<E> choice(String key, E usual, String meaning) {
        return of(ConfigOptions.key(key).enumType(usual.getDeclaringClass()), usual, meaning);
    }

    public static Option<Map<String, String>> map(String key, String meaning) {
        return of(ConfigOptions.key(key).mapType(), null, meaning);
    }

    /** Takes commas for semicolons, strips the items, and needs at least one. */
    public static Option<List<String>> names(String key, String meaning) {
        Splitter items = Splitter.onPattern("[,;]").trimResults().omitEmptyStrings();
        return of(ConfigOptions.key(key).stringType().asList().noDefaultValue(), meaning)
                .cleanedBy(list -> new ArrayList<>(items.splitToList(String.join(";", list))))
                .mustBe("at least one name", list -> !list.isEmpty());
    }

    /**
     * Names the builder method. Without one, the DataStream API needs no setting or takes an
     * object.
     */
    public Option<T> setBy(String builderMethod) {
        return new Option<>(config, builderMethod, check);
    }

    /** Adds the key that another connector has for the same thing. */
    public Option<T> orKey(String key) {
        return new Option<>(config.withFallbackKeys(key), method, check);
    }

    /**
     * Adds a function that returns the clean form of a value, or throws an {@link
     * IllegalArgumentException} that says what was expected.
     */
    public Option<T> cleanedBy(UnaryOperator<T> cleaner) {
        return new Option<>(config, method, value -> cleaner.apply(check.apply(value)));
    }

    /** Adds a condition; {@code expectation} completes "it must be". */
    public Option<T> mustBe(String expectation, Predicate<T> condition) {
        return cleanedBy(value -> {
            checkArgument(condition.test(value), "it must be %s", expectation);
            return value;
        });
    }

    /** For a number, a duration or a size. */
    public Option<T> positive() {
        return mustBe("positive", Option::isPositive);
    }

    private static boolean isPositive(Object value) {
        if (value instanceof Duration duration) {
            return duration.compareTo(Duration.ZERO) > 0;
        }
        return value instanceof MemorySize memorySize
                ? memorySize.getBytes() > 0
                : ((Number) value).doubleValue() > 0;
    }

    /** Returns a choice as it is written in SQL: {@code create-never}. */
    public static String spell(Enum<?> choice) {
        return choice.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    public ConfigOption<T> config() {
        return config;
    }

    public String key() {
        return config.key();
    }

    /** Returns the builder method, or "" if there is none. */
    public String method() {
        return method;
    }

    T clean(T value) {
        return check.apply(value);
    }
}
