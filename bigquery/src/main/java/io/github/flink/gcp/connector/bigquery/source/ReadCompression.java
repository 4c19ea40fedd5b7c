package io.github.flink.gcp.connector.bigquery.source;

import io.github.flink.gcp.connector.base.options.Option;
import org.apache.flink.annotation.PublicEvolving;

/** How BigQuery compresses the rows that it sends. */
@PublicEvolving
public enum ReadCompression {
    /** The cheapest in CPU. */
    NONE,
    /** Fewer bytes on the network, for a job far from the data. */
    LZ4;

    @Override
    public String toString() {
        return Option.spell(this);
    }
}
