package io.github.flink.gcp.connector.transport;

import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** Where to connect and as whom. Holds paths and names, never a secret. */
@Internal
public final class ConnectionSettings {
    final String endpoint;
    final boolean emulator;
    final @Nullable String credentialsFile;
    final @Nullable String impersonatedAccount;
    final @Nullable String quotaProject;

    private ConnectionSettings(
            String endpoint,
            boolean emulator,
            @Nullable String credentialsFile,
            @Nullable String impersonatedAccount,
            @Nullable String quotaProject) {
        this.endpoint = endpoint;
        this.emulator = emulator;
        this.credentialsFile = credentialsFile;
        this.impersonatedAccount = impersonatedAccount;
        this.quotaProject = quotaProject;
    }

    /** Plaintext and no credentials. */
    public static ConnectionSettings emulator(String endpoint) {
        return new ConnectionSettings(endpoint, true, null, null, null);
    }

    /** TLS, with default credentials unless a file is given. */
    public static ConnectionSettings secure(
            String endpoint,
            @Nullable String credentialsFile,
            @Nullable String impersonatedAccount,
            @Nullable String quotaProject) {
        return new ConnectionSettings(
                endpoint, false, credentialsFile, impersonatedAccount, quotaProject);
    }

    /** Returns the global endpoint of a service such as {@code pubsub}. */
    public static String defaultEndpoint(String service) {
        return service + "." + universe() + ":443";
    }

    static String universe() {
        return System.getenv().getOrDefault("GOOGLE_CLOUD_UNIVERSE_DOMAIN", "googleapis.com");
    }
}
