package io.github.flink.gcp.connector.base.options;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.Collection;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.jspecify.annotations.Nullable;

/**
 * The checked option values of one source or sink. They remember the API that they came through, so
 * that an error can name an option in the user's own words.
 */
@Internal
public final class Settings implements Serializable {
    private static final long serialVersionUID = 1L;

    /** The value is not shown if it is this long, or looks like a key that was pasted in. */
    private static final Pattern UNSAFE_TO_SHOW = Pattern.compile("(?s).{200}|[{]|PRIVATE KEY");

    private final Configuration values;
    private final boolean sql;

    private Settings(Configuration values, boolean sql) {
        this.values = values;
        this.sql = sql;
    }

    public static Settings forBuilder() {
        return new Settings(new Configuration(), false);
    }

    /** Takes and checks those of {@code options} that a table sets. */
    public static Settings ofTable(ReadableConfig table, Collection<Option<?>> options) {
        Settings settings = new Settings(new Configuration(), true);
        options.forEach(option -> settings.take(table, option));
        return settings;
    }

    private <T> void take(ReadableConfig table, Option<T> option) {
        table.getOptional(option.config()).ifPresent(value -> set(option, value));
    }

    public Settings copy() {
        return new Settings(new Configuration(values), sql);
    }

    /** Returns the values of just these options. */
    public Settings only(Collection<Option<?>> options) {
        Settings some = new Settings(new Configuration(), sql);
        options.forEach(option -> some.take(values, option));
        return some;
    }

    /** Returns these settings with {@code more} laid over them. */
    public Settings with(Settings more) {
        Settings both = copy();
        both.values.addAll(more.values);
        return both;
    }

    /** Stores the clean form of a value, or throws if it is invalid. */
    @SuppressWarnings("unchecked")
    public <T> void set(Option<T> option, T value) {
        requireNonNull(value, () -> nameOf(option) + " must not be null");
        try {
            T stripped = value instanceof String string ? (T) string.strip() : value;
            checkArgument(!stripped.equals(""), "it must not be empty");
            values.set(option.config(), option.clean(stripped));
        } catch (IllegalArgumentException e) {
            throw invalid(option, value, e.getMessage());
        }
    }

    public IllegalArgumentException invalid(Option<?> option, Object value, @Nullable String why) {
        String shown = UNSAFE_TO_SHOW.matcher(value.toString()).find() ? "" : " '" + value + "'";
        return new IllegalArgumentException(
                "Invalid value" + shown + " for " + nameOf(option) + ": " + why);
    }

    public boolean has(Option<?> option) {
        return values.contains(option.config());
    }

    /** Returns the value, else the default, else null. */
    public <T> @Nullable T get(Option<T> option) {
        return values.get(option.config());
    }

    /** Returns the value, else the default, or throws. */
    public <T> T require(Option<T> option) {
        T value = get(option);
        if (value == null) {
            throw new IllegalArgumentException(nameOf(option) + " is required.");
        }
        return value;
    }

    /** Throws if both options are set. */
    public void refuseTogether(Option<?> one, Option<?> other) {
        checkArgument(
                !has(one) || !has(other),
                "%s and %s cannot be used together.",
                nameOf(one),
                nameOf(other));
    }

    /** Throws if {@code option} is set without {@code needed}. */
    public void refuseWithout(Option<?> option, Option<?> needed) {
        checkArgument(!has(option) || has(needed), "%s needs %s.", nameOf(option), nameOf(needed));
    }

    /**
     * Returns {@code 'sink.stall-timeout'} to a SQL user and {@code stallTimeout(...)} to others.
     */
    public String nameOf(Option<?> option) {
        return sql || option.method().isEmpty()
                ? "'" + option.key() + "'"
                : option.method() + "(...)";
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Settings settings && values.equals(settings.values);
    }

    @Override
    public int hashCode() {
        return values.hashCode();
    }
}
