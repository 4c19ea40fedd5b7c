package io.github.flink.gcp.connector.pubsub;

import io.github.flink.gcp.connector.base.ConnectorVersion;
import io.github.flink.gcp.connector.base.lineage.ResourceIdentifier;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Resource;
import io.github.flink.gcp.connector.base.options.ResourcePath;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.Connection;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The name of a topic or subscription. */
@Internal
public abstract class PubSubResource extends Resource {
    /** The SQL connector, the lineage namespace and the first label of the endpoint. */
    public static final String SERVICE = "pubsub";

    /** How long a new resource may go on answering NOT_FOUND. */
    public static final Duration PROPAGATION = Duration.ofSeconds(90);

    private static final long serialVersionUID = 1L;
    private static final Pattern ID = Pattern.compile("(?!(?i)goog)[A-Za-z][\\w.~+%-]{2,254}");

    private final String kind;

    /** {@code idOrName} needs a project only if it is not a full name. */
    protected PubSubResource(String kind, @Nullable String project, String idOrName) {
        this(
                kind,
                ResourcePath.isFullName(idOrName) || project == null
                        ? new ResourcePath(kind + "s").parse(idOrName)
                        : List.of(project, idOrName.strip()));
    }

    private PubSubResource(String kind, List<String> ids) {
        super(
                new ResourcePath(kind + "s"),
                ids.get(0),
                ResourcePath.checkId(
                        kind,
                        ids.get(1),
                        ID,
                        "3 to 255 letters, digits or - _ . ~ + %, and start with a letter but not with 'goog'"));
        this.kind = kind;
    }

    @Override
    public final ResourceIdentifier toIdentifier() {
        return new ResourceIdentifier(
                SERVICE + "-" + kind,
                SERVICE,
                kind + ":" + getProject() + ":" + id(0),
                Map.of("project", getProject(), kind, id(0)));
    }

    /** Returns a new connection to the endpoint that {@code settings} select. */
    @Internal
    public static Connection connect(Settings settings) throws IOException {
        ConnectorVersion.logOnce("flink-connector-gcp-pubsub");
        return new Connection(ConnectionOptions.resolve(settings, SERVICE));
    }
}
