package io.github.flink.gcp.connector.bigtable.sink;

import io.github.flink.gcp.connector.bigtable.sink.serializer.ConditionalMutations;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Checks a row and mutates it in one atomic call per record, in order per row. A call whose fate is
 * unknown fails the job, and the restart replays records since the last checkpoint. It needs a
 * single-cluster app profile that allows transactions.
 */
@PublicEvolving
public final class BigtableConditionalSink {
    private BigtableConditionalSink() {}

    /** Returns a builder, which needs a serializer and a table or destination resolver. */
    public static <T> BigtableSinkBuilder<T, ConditionalMutations> builder() {
        return new BigtableSinkBuilder<>(WriteCall.CONDITIONAL);
    }
}
