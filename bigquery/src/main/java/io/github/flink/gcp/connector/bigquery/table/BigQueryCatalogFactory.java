package io.github.flink.gcp.connector.bigquery.table;

import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.table.SecretOptions;
import io.github.flink.gcp.connector.base.table.TableOptions;
import io.github.flink.gcp.connector.bigquery.BigQueryOptions;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.factories.CatalogFactory;
import org.apache.flink.table.factories.FactoryUtil;

/** The catalog type {@code bigquery}. Table options given to it apply to all its tables. */
@Internal
public final class BigQueryCatalogFactory implements CatalogFactory {
    static final Option<String> DEFAULT_DATABASE =
            Option.text("default-database", "The dataset of names that give none.")
                    .orKey("default-dataset");

    static final Option<Boolean> TIME_AS_STRING =
            Option.flag(
                    "time-as-string",
                    false,
                    "Whether TIME columns are STRING, which keeps the microseconds that Flink's TIME cannot hold.");

    public static final List<Option<?>> OWN = List.of(DEFAULT_DATABASE, TIME_AS_STRING);

    private static final List<Option<?>> OPTIONS =
            Stream.concat(OWN.stream(), new BigQueryTableFactory().options().stream())
                    .filter(option ->
                            !Set.of(
                                            BigQueryOptions.TABLE.key(),
                                            BigQueryOptions.DATASET.key(),
                                            "scan.query")
                                    .contains(option.key()))
                    .toList();

    @Override
    public String factoryIdentifier() {
        return BigQueryOptions.CONNECTOR;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return TableOptions.configs(OPTIONS);
    }

    @Override
    public Catalog createCatalog(Context context) {
        String secret = SecretOptions.findExposedSecret(context.getOptions());
        if (secret != null) {
            return new GenericInMemoryCatalog(context.getName()) {
                @Override
                public void open() {
                    throw new ValidationException(secret);
                }
            };
        }
        Map<String, String> options = TableOptions.clean(this, context.getOptions());
        Configuration config = Configuration.fromMap(options);
        FactoryUtil.createCatalogFactoryHelper(
                        this,
                        new FactoryUtil.DefaultCatalogContext(
                                context.getName(),
                                options,
                                context.getConfiguration(),
                                context.getClassLoader()))
                .validate();
        options.keySet()
                .removeAll(
                        List.of(
                                DEFAULT_DATABASE.key(),
                                "default-dataset",
                                TIME_AS_STRING.key(),
                                "type",
                                FactoryUtil.PROPERTY_VERSION.key()));
        return TableOptions.validating(() -> {
            Settings settings = Settings.ofTable(config, OPTIONS);
            BigQueryOptions.validate(settings);
            return new BigQueryCatalog(context.getName(), settings, options);
        });
    }
}
