package io.github.flink.gcp.connector.base.sink;

import io.github.flink.gcp.connector.base.options.Option;
import org.apache.flink.annotation.PublicEvolving;

/** What the sink does about a topic or table that does not exist. */
@PublicEvolving
public enum CreateDisposition {
    /** Creates it, which needs the permission to. */
    CREATE_IF_NEEDED,
    /** Fails the job. */
    CREATE_NEVER;

    @Override
    public String toString() {
        return Option.spell(this);
    }
}
