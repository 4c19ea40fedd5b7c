package io.github.flink.gcp.connector.bigtable;

import com.google.common.base.Ascii;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.lineage.ResourceIdentifier;
import io.github.flink.gcp.connector.base.options.Resource;
import io.github.flink.gcp.connector.base.options.ResourcePath;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** A table, or an authorized view of one. Its {@link #toString()} is the full resource name. */
@PublicEvolving
public final class TableDestination extends Resource {
    private static final long serialVersionUID = 1L;
    private static final ResourcePath INSTANCE = new ResourcePath("instances");
    private static final ResourcePath TABLE = new ResourcePath("instances", "tables");
    private static final ResourcePath VIEW =
            new ResourcePath("instances", "tables", "authorizedViews");
    private static final Pattern ID = Pattern.compile("\\w[\\w.-]{0,127}");

    private final boolean view;

    private TableDestination(String project, String instance, String table) {
        super(TABLE, project, id("instance", instance), id("table", table));
        this.view = false;
    }

    private TableDestination(TableDestination table, String view) {
        super(
                VIEW,
                table.getProject(),
                table.getInstance(),
                table.getTable(),
                id("authorized view", view));
        this.view = true;
    }

    static String id(String kind, String id) {
        return ResourcePath.checkId(kind, id.strip(), ID, "letters, digits, _ . or -");
    }

    /**
     * Returns the table with this id. A full resource name in place of an id wins over the
     * arguments before it.
     *
     * @throws IllegalArgumentException if Bigtable allows no such name
     */
    public static TableDestination of(
            @Nullable String project, @Nullable String instance, String table) {
        if (ResourcePath.isFullName(table)) {
            boolean viewed = Ascii.toLowerCase(table).contains("/authorizedviews/");
            List<String> ids = (viewed ? VIEW : TABLE).parse(table);
            TableDestination whole = new TableDestination(ids.get(0), ids.get(1), ids.get(2));
            return viewed ? new TableDestination(whole, ids.get(3)) : whole;
        }
        if (instance != null && ResourcePath.isFullName(instance)) {
            List<String> ids = INSTANCE.parse(instance);
            return new TableDestination(ids.get(0), ids.get(1), table);
        }
        if (project == null || instance == null) {
            throw new BadRecordException(
                    "the table's "
                            + (instance == null ? "instance" : "project")
                            + " is not given; set it, or name the table as projects/P/instances/I/tables/T");
        }
        return new TableDestination(project, instance, table);
    }

    /**
     * Returns the table named {@code projects/P/instances/I/tables/T}, or the view named so with
     * {@code /authorizedViews/V}.
     */
    public static TableDestination of(String name) {
        return of(null, null, name);
    }

    /** Returns an authorized view of this table, through which all reads and writes then go. */
    public TableDestination authorizedView(String id) {
        return ResourcePath.isFullName(id) ? of(id) : new TableDestination(this, id);
    }

    /** Returns the instance's id. */
    public String getInstance() {
        return id(0);
    }

    /** Returns the table's id. */
    public String getTable() {
        return id(1);
    }

    /** Returns the authorized view's id, or null for the table itself. */
    public @Nullable String getAuthorizedView() {
        return view ? id(2) : null;
    }

    @Internal
    public String instanceName() {
        return "projects/" + getProject() + "/instances/" + getInstance();
    }

    @Internal
    public String tableName() {
        return instanceName() + "/tables/" + getTable();
    }

    @Override
    public ResourceIdentifier toIdentifier() {
        return new ResourceIdentifier(
                "bigtable-table",
                "bigtable://" + getProject() + "/" + getInstance(),
                getTable(),
                Map.of("project", getProject(), "instance", getInstance(), "table", getTable()));
    }
}
