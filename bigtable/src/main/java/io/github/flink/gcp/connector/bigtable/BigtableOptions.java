package io.github.flink.gcp.connector.bigtable;

import static org.apache.flink.configuration.ConfigOptions.key;

import io.github.flink.gcp.connector.base.ConnectorVersion;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.ConnectionSettings;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The options of every direction. */
@Internal
public final class BigtableOptions {
    public static final String CONNECTOR = "bigtable";
    public static final int LONGEST_KEY = 4 << 10;

    public static final Option<String> INSTANCE =
            Option.text("instance", "The instance of tables that are given by id.");

    public static final Option<String> TABLE =
            Option.text(
                            "table",
                            "The table's id, or the full name of a table or authorized view. With a table metadata column, the table of rows where that is null.")
                    .setBy("table");

    public static final Option<String> AUTHORIZED_VIEW =
            Option.text(
                    "authorized-view",
                    "An authorized view of the table, through which all reads and writes go.");

    public static final Option<String> APP_PROFILE =
            appProfile(
                    "appProfileId",
                    "app-profile-id",
                    "The app profile that routes the calls. By default, the instance's.");
    public static final Option<String> SINK_APP_PROFILE =
            appProfile("", "sink.app-profile-id", "Another app profile for writes.");
    public static final Option<String> SCAN_APP_PROFILE =
            appProfile(
                    "",
                    "scan.app-profile-id",
                    "Another app profile for scans, lookups and change streams.");

    public static final Option<String> ADMIN_ENDPOINT =
            ConnectionOptions.secureEndpoint(
                    Option.text(
                                    "admin-endpoint",
                                    "A private endpoint of the admin API as host[:port], for creating tables and looking up that of a change stream. 'endpoint' covers only the data API.")
                            .setBy("adminEndpoint"));

    public static final List<Option<?>> ALL =
            List.of(
                    INSTANCE,
                    TABLE,
                    AUTHORIZED_VIEW,
                    APP_PROFILE,
                    SINK_APP_PROFILE,
                    SCAN_APP_PROFILE,
                    ADMIN_ENDPOINT);

    private BigtableOptions() {}

    private static Option<String> appProfile(String method, String key, String description) {
        return Option.text(key, description)
                .setBy(method)
                .cleanedBy(id ->
                        TableDestination.id(
                                "app profile",
                                id.replaceFirst(
                                        "^projects/[^/]+/instances/[^/]+/appProfiles/", "")));
    }

    public static void validate(Settings settings) {
        ConnectionOptions.validate(settings);
        settings.refuseTogether(ADMIN_ENDPOINT, ConnectionOptions.EMULATOR_ENDPOINT);
        settings.refuseWithout(AUTHORIZED_VIEW, TABLE);
    }

    public static Connection connect(Settings settings) throws IOException {
        ConnectorVersion.logOnce("flink-connector-gcp-bigtable");
        return new Connection(ConnectionOptions.resolve(settings, CONNECTOR));
    }

    public static Connection connectToAdmin(Settings settings) throws IOException {
        Settings admin = settings.copy();
        admin.set(
                ConnectionOptions.ENDPOINT,
                Objects.requireNonNullElse(
                        settings.get(ADMIN_ENDPOINT),
                        ConnectionSettings.defaultEndpoint("bigtableadmin")));
        return connect(admin);
    }

    /** Returns the fixed table, or null if there is none. */
    public static @Nullable TableDestination table(Settings settings) {
        return settings.has(TABLE) ? requireTable(settings) : null;
    }

    public static TableDestination requireTable(Settings settings) {
        String name = settings.require(TABLE);
        try {
            TableDestination table =
                    TableDestination.of(
                            settings.get(ConnectionOptions.PROJECT), settings.get(INSTANCE), name);
            return settings.has(AUTHORIZED_VIEW)
                    ? table.authorizedView(settings.require(AUTHORIZED_VIEW))
                    : table;
        } catch (IllegalArgumentException e) {
            throw settings.invalid(TABLE, name, e.getMessage());
        }
    }
}
