package io.github.flink.gcp.connector.bigquery;

import com.google.common.base.CharMatcher;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.lineage.ResourceIdentifier;
import io.github.flink.gcp.connector.base.options.Resource;
import io.github.flink.gcp.connector.base.options.ResourcePath;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** A table or view. Its {@link #toString()} is the full resource name. */
@PublicEvolving
public final class TableDestination extends Resource {
    private static final long serialVersionUID = 1L;
    private static final ResourcePath PATH = new ResourcePath("datasets", "tables");
    private static final Pattern DATASET = Pattern.compile("\\w{1,1024}");
    private static final Pattern TABLE =
            Pattern.compile("[\\p{L}\\p{M}\\p{N}\\p{Pc}\\p{Pd}\\p{Zs}]{1,1024}");
    private static final Pattern DOTTED =
            Pattern.compile("(?:(.{1,255})[.:])?(\\w{1,1024})\\.([^.]+)");

    private TableDestination(String project, String dataset, String table) {
        super(
                PATH,
                project,
                dataset(dataset),
                ResourcePath.checkId(
                        "table",
                        table.strip(),
                        TABLE,
                        "1 to 1,024 letters, digits, spaces, _ or -"));
    }

    /**
     * Returns the table with this id. In place of the id, {@code dataset.table}, {@code
     * project.dataset.table} or a full resource name wins over the other arguments.
     *
     * @throws IllegalArgumentException if BigQuery allows no such name
     */
    public static TableDestination of(
            @Nullable String project, @Nullable String dataset, String table) {
        if (ResourcePath.isFullName(table)) {
            List<String> ids = PATH.parse(table);
            return new TableDestination(ids.get(0), ids.get(1), ids.get(2));
        }
        String id = CharMatcher.is('`').removeFrom(table).strip();
        Matcher dotted = DOTTED.matcher(id);
        boolean qualified = dotted.matches();
        String ownProject = qualified && dotted.group(1) != null ? dotted.group(1) : project;
        String ownDataset = qualified ? dotted.group(2) : dataset;
        if (ownProject == null || ownDataset == null) {
            throw new BadRecordException(
                    "the table's "
                            + (ownDataset == null ? "dataset" : "project")
                            + " is not given; name it as project.dataset.table");
        }
        return new TableDestination(ownProject, ownDataset, qualified ? dotted.group(3) : id);
    }

    /**
     * Returns the table named {@code project.dataset.table} or {@code
     * projects/P/datasets/D/tables/T}.
     */
    public static TableDestination of(String name) {
        return of(null, null, name);
    }

    static String dataset(String id) {
        return ResourcePath.checkId(
                "dataset", id.strip(), DATASET, "1 to 1,024 letters, digits or _");
    }

    /** Returns the dataset's id. */
    public String getDataset() {
        return id(0);
    }

    /** Returns the table's id. */
    public String getTable() {
        return id(1);
    }

    @Override
    public ResourceIdentifier toIdentifier() {
        return new ResourceIdentifier(
                "bigquery-table",
                BigQueryOptions.CONNECTOR,
                getProject() + "." + getDataset() + "." + getTable(),
                Map.of("project", getProject(), "dataset", getDataset(), "table", getTable()));
    }
}
