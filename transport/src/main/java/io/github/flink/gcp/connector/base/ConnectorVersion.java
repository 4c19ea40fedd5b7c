package io.github.flink.gcp.connector.base;

import java.io.IOException;
import java.io.InputStream;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs the version of each connector once per class loader. Thread-safe. */
@Internal
public final class ConnectorVersion {
    private static final Logger LOG = LoggerFactory.getLogger(ConnectorVersion.class);
    private static final Set<String> LOGGED_ARTIFACTS = ConcurrentHashMap.newKeySet();

    private ConnectorVersion() {}

    /** Logs the version of {@code artifactId}, unless an earlier call has. */
    public static void logOnce(String artifactId) throws IOException {
        if (LOGGED_ARTIFACTS.add(artifactId)) {
            LOG.info("Using {} version {}", artifactId, readVersion(artifactId));
        }
    }

    /** Reads Maven's descriptor, because the manifest of a fat jar has the job's version. */
    private static String readVersion(String artifactId) throws IOException {
        Properties descriptor = new Properties();
        try (InputStream in =
                ConnectorVersion.class.getResourceAsStream(
                        "/META-INF/maven/io.github.flink.gcp/" + artifactId + "/pom.properties")) {
            if (in != null) {
                descriptor.load(in);
            }
        }
        return descriptor.getProperty("version", "unknown");
    }
}
