package io.github.flink.gcp.connector.base.sink;

import io.github.flink.gcp.connector.base.options.Option;
import org.apache.flink.annotation.PublicEvolving;

/** How a sink compresses its requests. */
@PublicEvolving
public enum Compression {
    /** The cheapest in CPU. */
    NONE,
    /** gRPC's gzip, for requests large enough to gain from it. */
    GZIP;

    @Override
    public String toString() {
        return Option.spell(this);
    }
}
