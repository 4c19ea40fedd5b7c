package io.github.flink.gcp.connector.bigtable;

import io.github.flink.gcp.connector.base.options.ConnectorBuilder;
import io.github.flink.gcp.connector.base.source.SourceOptions;
import java.time.Duration;
import org.apache.flink.annotation.PublicEvolving;

/**
 * The settings that both Bigtable sources' builders have.
 *
 * @param <B> the builder itself
 */
@PublicEvolving
public abstract class BigtableBuilder<B extends BigtableBuilder<B>> extends ConnectorBuilder<B> {
    protected BigtableBuilder() {}

    /** Sets the table to read. Required. */
    public B table(TableDestination table) {
        return set(BigtableOptions.TABLE, table.toString());
    }

    /** Routes the calls by this app profile, instead of the instance's default one. */
    public B appProfileId(String id) {
        return set(BigtableOptions.APP_PROFILE, id);
    }

    /**
     * Sets how long calls are retried without progress before the job fails: 7 minutes by default.
     */
    public B stallTimeout(Duration timeout) {
        return set(SourceOptions.STALL_TIMEOUT, timeout);
    }
}
