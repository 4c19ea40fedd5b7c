package io.github.flink.gcp.connector.bigquery;

import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.base.ConnectorVersion;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.Connection;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The options of both directions. */
@Internal
public final class BigQueryOptions {
    public static final String CONNECTOR = "bigquery";

    public static final Option<String> DATASET =
            Option.text("dataset", "The dataset of tables that are given by id.")
                    .cleanedBy(TableDestination::dataset);

    public static final Option<String> TABLE =
            Option.text(
                            "table",
                            "The table's id, dataset.table, project.dataset.table or full name. With a table metadata column, the table of rows where that is null.")
                    .setBy("table");

    public static final Option<String> REST_ENDPOINT =
            ConnectionOptions.secureEndpoint(
                    Option.text(
                                    "rest-endpoint",
                                    "A regional or private endpoint of the REST API as host[:port]. 'endpoint' covers only the Storage API.")
                            .setBy("restEndpoint"));

    public static final Option<String> EMULATOR_REST_ENDPOINT =
            ConnectionOptions.plaintextEndpoint(
                    Option.text(
                                    "emulator-rest-endpoint",
                                    "The REST API of an emulator or fake as host:port. Needed beside 'emulator-endpoint' for creating and widening tables, filters, views, queries and the catalog.")
                            .setBy("emulatorRestEndpoint"));

    public static final List<Option<?>> ALL =
            List.of(DATASET, TABLE, REST_ENDPOINT, EMULATOR_REST_ENDPOINT);

    private BigQueryOptions() {}

    public static void validate(Settings settings) {
        ConnectionOptions.validate(settings);
        settings.refuseWithout(EMULATOR_REST_ENDPOINT, ConnectionOptions.EMULATOR_ENDPOINT);
        settings.refuseTogether(REST_ENDPOINT, ConnectionOptions.EMULATOR_ENDPOINT);
    }

    public static Connection connect(Settings settings) throws IOException {
        ConnectorVersion.logOnce("flink-connector-gcp-bigquery");
        return new Connection(ConnectionOptions.resolve(settings, "bigquerystorage"));
    }

    /** Returns the fixed table, or null if there is none. */
    public static @Nullable TableDestination table(Settings settings) {
        String table = settings.get(TABLE);
        try {
            return table == null
                    ? null
                    : TableDestination.of(
                            settings.get(ConnectionOptions.PROJECT), settings.get(DATASET), table);
        } catch (IllegalArgumentException e) {
            throw settings.invalid(TABLE, requireNonNull(table), e.getMessage());
        }
    }
}
