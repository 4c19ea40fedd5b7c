package io.github.flink.gcp.connector.bigquery.source;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.ResourcePath;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.source.SourceOptions;
import io.github.flink.gcp.connector.bigquery.BigQueryOptions;
import java.time.DateTimeException;
import java.time.OffsetDateTime;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** The options of the BigQuery source. */
@Internal
public final class BigQuerySourceOptions {
    static final Option<String> QUERY =
            Option.text("scan.query", "A GoogleSQL query whose result is read, instead of a table.")
                    .setBy("query");
    static final Option<String> PARENT_PROJECT =
            Option.text(
                            "scan.parent-project",
                            "The project that is billed for reads and queries. By default 'project', else the table's.")
                    .setBy("parentProject")
                    .cleanedBy(ResourcePath::project);
    static final Option<String> ROW_RESTRICTION =
            Option.text("scan.row-restriction", "A GoogleSQL condition on the rows, sent as it is.")
                    .setBy("rowRestriction")
                    .mustBe(
                            "under 500,000 bytes",
                            condition -> condition.getBytes(UTF_8).length < 500_000);
    static final Option<String> SNAPSHOT_TIME =
            Option.text(
                            "scan.snapshot-time",
                            "Reads the table as it was at this time, such as 2027-01-01T00:00:00Z.")
                    .setBy("snapshotTime")
                    .cleanedBy(BigQuerySourceOptions::instant);
    static final Option<String> QUERY_LOCATION =
            Option.text("scan.query-location", "Where a query runs. By default BigQuery infers it.")
                    .setBy("queryLocation");
    static final Option<String> QUERY_RESULT_DATASET =
            Option.text(
                            "scan.query-result-dataset",
                            "A dataset that keeps a query's result for a day, which lifts the limit on its size.")
                    .setBy("queryResultDataset")
                    .mustBe(
                            "dataset or project.dataset",
                            name -> name.matches("([\\w.:-]+[.:])?\\w+"));

    static final Option<Boolean> MATERIALIZE_VIEWS =
            Option.flag(
                            "scan.materialize-views",
                            true,
                            "Whether a view or external table is read through a query, which is billed.")
                    .setBy("materializeViews");

    static final Option<Integer> MAX_STREAMS =
            Option.number(
                            "scan.max-stream-count",
                            0,
                            "The most streams into which the read is divided. By default BigQuery decides.")
                    .setBy("maxStreamCount")
                    .mustBe("from 0 to 1000", count -> count >= 0 && count <= 1000);

    static final Option<ReadCompression> COMPRESSION =
            Option.choice(
                            "scan.compression",
                            ReadCompression.NONE,
                            "none, or lz4 to trade CPU for network bytes.")
                    .setBy("compression");

    /** Not a table option, where the query decides. */
    static final Option<List<String>> SELECTED_FIELDS =
            Option.names("scan.selected-fields", "").setBy("selectedFields");

    public static final List<Option<?>> ALL =
            List.of(
                    QUERY,
                    PARENT_PROJECT,
                    ROW_RESTRICTION,
                    SNAPSHOT_TIME,
                    MATERIALIZE_VIEWS,
                    QUERY_LOCATION,
                    QUERY_RESULT_DATASET,
                    MAX_STREAMS,
                    COMPRESSION,
                    SourceOptions.STALL_TIMEOUT,
                    SourceOptions.PARALLELISM);

    private BigQuerySourceOptions() {}

    private static String instant(String text) {
        try {
            return OffsetDateTime.parse(
                            text.replaceFirst("(?i) ?UTC$", "Z")
                                    .replaceFirst(" ", "T")
                                    .replace(" ", ""))
                    .toInstant()
                    .toString();
        } catch (DateTimeException e) {
            throw new IllegalArgumentException(
                    "it must be a date and time with a zone, such as 2027-01-01T00:00:00Z", e);
        }
    }

    static void validate(Settings settings) {
        BigQueryOptions.validate(settings);
        checkArgument(
                settings.has(BigQueryOptions.TABLE) != settings.has(QUERY),
                "Exactly one of %s and %s is required.",
                settings.nameOf(BigQueryOptions.TABLE),
                settings.nameOf(QUERY));
        settings.refuseTogether(QUERY, SNAPSHOT_TIME);
        if (!settings.has(ConnectionOptions.PROJECT)) {
            settings.refuseWithout(QUERY, PARENT_PROJECT);
        }
    }
}
