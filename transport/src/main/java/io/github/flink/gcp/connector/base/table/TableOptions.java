package io.github.flink.gcp.connector.base.table;

import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.FallbackKey;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.factories.FactoryUtil;

/** Reads a table's options as people type them: with stray spaces, and choices in any case. */
@Internal
public final class TableOptions {
    private TableOptions() {}

    public static Set<ConfigOption<?>> configs(Collection<Option<?>> options) {
        return options.stream().map(Option::config).collect(Collectors.toSet());
    }

    /** Returns Flink's helper over the cleaned options. A format's own are left as they are. */
    public static FactoryUtil.TableFactoryHelper helper(
            DynamicTableFactory factory, DynamicTableFactory.Context context) {
        requireOneCopy(context.getClassLoader());
        return FactoryUtil.createTableFactoryHelper(
                factory,
                new WithTable(
                        context,
                        context.getCatalogTable()
                                .copy(clean(factory, context.getCatalogTable().getOptions()))));
    }

    /**
     * With two, the job would be planned with the classes of one and loaded with those of the
     * other.
     */
    private static void requireOneCopy(ClassLoader job) {
        // The SQL gateway loads an added jar anew for each statement, and a catalog keeps its first
        // copy.
        if (!ClassLoader.getSystemClassLoader().equals(Settings.class.getClassLoader())) {
            return;
        }
        String shared = Settings.class.getName();
        try {
            if (Class.forName(shared, false, job) == Settings.class) {
                return;
            }
        } catch (ClassNotFoundException e) {
            return;
        }
        throw new ValidationException(
                "The job brings flink-connector-gcp jars of its own, while this connector comes from the bundle in Flink's lib folder. Use one of them: add this connector's plain jar to the job too, or leave all flink-connector-gcp jars out of it.");
    }

    /** Returns a copy of the options, with the factory's own in their clean form. */
    public static Map<String, String> clean(Factory factory, Map<String, String> given) {
        Map<String, String> options = new HashMap<>(given);
        for (ConfigOption<?> option : factory.optionalOptions()) {
            UnaryOperator<String> clean =
                    option.defaultValue() instanceof Enum
                            ? value -> value.strip().replace('_', '-')
                            : String::strip;
            options.computeIfPresent(option.key(), (key, value) -> clean.apply(value));
            for (FallbackKey fallback : option.fallbackKeys()) {
                options.computeIfPresent(fallback.getKey(), (key, value) -> clean.apply(value));
            }
        }
        for (String format : List.of(FactoryUtil.FORMAT.key(), "value.format")) {
            options.computeIfPresent(
                    format, (key, value) -> value.strip().toLowerCase(Locale.ROOT));
        }
        return options;
    }

    /** Runs {@code planning}, and reports a bad option as SQL users expect it. */
    public static <T> T validating(Supplier<T> planning) {
        try {
            return planning.get();
        } catch (IllegalArgumentException e) {
            // No cause: the SQL client shows only the innermost message, which lacks the option.
            throw new ValidationException(e.getMessage());
        }
    }

    private record WithTable(DynamicTableFactory.Context context, ResolvedCatalogTable table)
            implements DynamicTableFactory.Context {

        @Override
        public ResolvedCatalogTable getCatalogTable() {
            return table;
        }

        @Override
        public ObjectIdentifier getObjectIdentifier() {
            return context.getObjectIdentifier();
        }

        @Override
        public Map<String, String> getEnrichmentOptions() {
            return context.getEnrichmentOptions();
        }

        @Override
        public ReadableConfig getConfiguration() {
            return context.getConfiguration();
        }

        @Override
        public ClassLoader getClassLoader() {
            return context.getClassLoader();
        }

        @Override
        public boolean isTemporary() {
            return context.isTemporary();
        }
    }
}
