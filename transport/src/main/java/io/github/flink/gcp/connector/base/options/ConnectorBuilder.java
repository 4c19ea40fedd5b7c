package io.github.flink.gcp.connector.base.options;

import org.apache.flink.annotation.PublicEvolving;

/**
 * The connection settings that every builder has. Without any, a connector uses Application Default
 * Credentials and its service's global endpoint. Only paths and names enter the job graph.
 *
 * @param <B> the builder itself
 */
@PublicEvolving
public abstract class ConnectorBuilder<B extends ConnectorBuilder<B>> extends OptionsBuilder<B> {

    protected ConnectorBuilder() {}

    /**
     * Authenticates with a key or federation file, which must be on every machine of the cluster.
     */
    public B serviceAccountKeyFile(String path) {
        return set(ConnectionOptions.KEY_FILE, path);
    }

    /** Acts as this service account. Needs {@code roles/iam.serviceAccountTokenCreator} on it. */
    public B impersonateServiceAccount(String email) {
        return set(ConnectionOptions.IMPERSONATE, email);
    }

    /** Counts the calls against this project's quota. */
    public B quotaProject(String project) {
        return set(ConnectionOptions.QUOTA_PROJECT, project);
    }

    /**
     * Connects to a regional or private endpoint, {@code host[:port]}, with TLS and credentials.
     */
    public B endpoint(String endpoint) {
        return set(ConnectionOptions.ENDPOINT, endpoint);
    }

    /** Connects to an emulator or fake at {@code host:port}, in plaintext without credentials. */
    public B emulatorEndpoint(String endpoint) {
        return set(ConnectionOptions.EMULATOR_ENDPOINT, endpoint);
    }
}
