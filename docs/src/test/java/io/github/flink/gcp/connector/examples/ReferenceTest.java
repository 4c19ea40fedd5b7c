package io.github.flink.gcp.connector.examples;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableMap;
import io.github.flink.gcp.connector.base.CommonMetric;
import io.github.flink.gcp.connector.base.Metric;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.base.table.MetadataColumn;
import io.github.flink.gcp.connector.bigquery.BigQueryMetric;
import io.github.flink.gcp.connector.bigquery.BigQueryOptions;
import io.github.flink.gcp.connector.bigquery.sink.BigQuerySinkOptions;
import io.github.flink.gcp.connector.bigquery.source.BigQuerySourceOptions;
import io.github.flink.gcp.connector.bigquery.table.BigQueryCatalogFactory;
import io.github.flink.gcp.connector.bigquery.table.RowMetadata;
import io.github.flink.gcp.connector.bigtable.BigtableMetric;
import io.github.flink.gcp.connector.bigtable.table.BigtableTableOptions;
import io.github.flink.gcp.connector.bigtable.table.ChangeMetadata;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksMetric;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksOptions;
import io.github.flink.gcp.connector.cloudtasks.table.TargetOptions;
import io.github.flink.gcp.connector.cloudtasks.table.TaskMetadata;
import io.github.flink.gcp.connector.pubsub.PubSubMetric;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSinkOptions;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.table.ReadableMetadata;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.flink.configuration.description.HtmlFormatter;
import org.apache.flink.util.TimeUtils;
import org.junit.jupiter.api.Test;

/** Keeps the reference page equal to the code. {@code -Dreference.update} rewrites it. */
class ReferenceTest {
    static final ImmutableMap<String, Class<? extends Metric>> METRICS =
            ImmutableMap.of(
                    "Every connector",
                    CommonMetric.class,
                    "Pub/Sub",
                    PubSubMetric.class,
                    "Cloud Tasks",
                    CloudTasksMetric.class,
                    "BigQuery",
                    BigQueryMetric.class,
                    "Bigtable",
                    BigtableMetric.class);

    private static final Path PAGE = Path.of("reference.md");

    private final StringBuilder text =
            new StringBuilder(
                    """
                    # Options, metadata and metrics

                    Generated from the code. A table also takes `'connector'` and, in Pub/Sub and Cloud Tasks, `'format'`. Spaces around a
                    value and the letter case of a choice do not matter.
                    """);

    @Test
    void thePageIsWhatTheCodeDefines() throws IOException {
        options("Every connector", ConnectionOptions.ALL);
        options("Every sink", SinkOptions.ALL);
        options("Pub/Sub sink", PubSubSinkOptions.ALL);
        metadata(io.github.flink.gcp.connector.pubsub.table.WritableMetadata.values());
        options("Pub/Sub source", PubSubSourceOptions.ALL);
        metadata(ReadableMetadata.values());
        options("Cloud Tasks sink", CloudTasksOptions.ALL);
        options("Cloud Tasks requests in SQL", TargetOptions.ALL);
        metadata(TaskMetadata.values());
        options("BigQuery", BigQueryOptions.ALL);
        options("BigQuery sink", BigQuerySinkOptions.ALL);
        metadata(RowMetadata.values());
        options("BigQuery source", BigQuerySourceOptions.ALL);
        options("BigQuery catalog", BigQueryCatalogFactory.OWN);
        options("Bigtable", BigtableTableOptions.ALL);
        metadata(io.github.flink.gcp.connector.bigtable.table.WritableMetadata.values());
        text.append("\nA change stream has this metadata instead:\n");
        metadata(ChangeMetadata.values());
        metrics();
        if (Boolean.getBoolean("reference.update")) {
            Files.writeString(PAGE, text);
        }

        assertThat(PAGE).as("Run the tests with -Dreference.update").hasContent(text.toString());
    }

    private void options(String title, List<Option<?>> options) {
        text.append(
                "\n## "
                        + title
                        + "\n\n| SQL key | Builder | Default | Meaning |\n|---|---|---|---|\n");
        for (Option<?> option : options) {
            Object value = option.config().defaultValue();
            StringBuilder meaning =
                    new StringBuilder(new HtmlFormatter().format(option.config().description()));
            option.config()
                    .fallbackKeys()
                    .forEach(key -> meaning.append(" Also `" + key.getKey() + "`."));
            row(
                    code(option.key()),
                    code(option.method()),
                    code(
                            value instanceof Duration time
                                    ? TimeUtils.formatWithHighestUnit(time)
                                    : Objects.toString(value, "")),
                    meaning.toString());
        }
    }

    private <M extends Enum<M> & MetadataColumn> void metadata(M[] columns) {
        text.append("\n| Metadata | Type | Meaning |\n|---|---|---|\n");
        for (M column : columns) {
            row(code(Option.spell(column)), code(column.type().toString()), column.description());
        }
    }

    private void metrics() {
        text.append(
                "\n## Metrics\n\nThese come beside [Flink's standard metrics](sinks.md#metrics).\n\n| Of | Metric | Meaning |\n|---|---|---|\n");
        METRICS.forEach((owner, metrics) ->
                Stream.of(metrics.getEnumConstants())
                        .forEach(metric -> row(owner, code(metric.key()), metric.meaning())));
    }

    private void row(String... cells) {
        text.append("| " + String.join(" | ", cells) + " |\n");
    }

    private static String code(String text) {
        return text.isEmpty() ? "" : "`" + text + "`";
    }
}
