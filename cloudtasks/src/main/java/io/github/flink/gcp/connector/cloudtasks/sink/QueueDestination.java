package io.github.flink.gcp.connector.cloudtasks.sink;

import io.github.flink.gcp.connector.base.lineage.ResourceIdentifier;
import io.github.flink.gcp.connector.base.options.Resource;
import io.github.flink.gcp.connector.base.options.ResourcePath;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Public;
import org.jspecify.annotations.Nullable;

/** A queue. Its {@link #toString()} is the full resource name. */
@Public
public final class QueueDestination extends Resource {
    private static final long serialVersionUID = 1L;
    private static final ResourcePath PATH = new ResourcePath("locations", "queues");
    private static final Pattern ID = Pattern.compile("[A-Za-z0-9-]{1,100}");
    private static final String ID_RULE = "1 to 100 letters, digits or hyphens";

    private QueueDestination(String project, String location, String queue) {
        super(
                PATH,
                project,
                location(location),
                ResourcePath.checkId("queue", queue.strip(), ID, ID_RULE));
    }

    /**
     * Returns the queue with this id. A full name in place of the id wins over the other two.
     *
     * @throws IllegalArgumentException if Cloud Tasks allows no such name
     */
    public static QueueDestination of(
            @Nullable String project, @Nullable String location, String queue) {
        return ResourcePath.isFullName(queue) || project == null || location == null
                ? of(queue)
                : new QueueDestination(project, location, queue);
    }

    /** Returns the queue with a name of the form {@code projects/P/locations/L/queues/Q}. */
    public static QueueDestination of(String name) {
        List<String> ids = PATH.parse(name);
        return new QueueDestination(ids.get(0), ids.get(1), ids.get(2));
    }

    static String location(String location) {
        return ResourcePath.checkId(
                "location", location.strip().toLowerCase(Locale.ROOT), ID, ID_RULE);
    }

    /** Returns the region, such as {@code europe-west1}. */
    public String getLocation() {
        return id(0);
    }

    /** Returns the queue's id. */
    public String getQueue() {
        return id(1);
    }

    @Override
    public ResourceIdentifier toIdentifier() {
        return new ResourceIdentifier(
                "cloudtasks-queue",
                "cloudtasks://" + getProject() + "/" + getLocation(),
                getQueue(),
                Map.of("project", getProject(), "location", getLocation(), "queue", getQueue()));
    }
}
