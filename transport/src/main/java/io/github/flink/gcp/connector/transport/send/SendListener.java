package io.github.flink.gcp.connector.transport.send;

import io.github.flink.gcp.connector.transport.Outcome;
import java.io.IOException;
import org.apache.flink.annotation.Internal;

/**
 * Hears what became of records, on the engine's thread. It must not call the engine.
 *
 * @param <D> the destination type
 */
@Internal
public interface SendListener<D> {
    default void accepted(D destination, int records, int bytes, long latencyNanos)
            throws IOException {}

    /** The service already had these records. Called before {@link #accepted}. */
    default void duplicate(D destination, int records) {}

    /** Returns whether {@link #rejected} needs sequence numbers, which take 8 bytes a record. */
    default boolean needsSequenceNumbers() {
        return false;
    }

    /** An attempt ended in an error, whatever follows from it. */
    default void attemptFailed(Outcome outcome) {}

    /**
     * The service refused this record by its index, or when it was sent alone. Returning settles
     * it; throwing stops the engine.
     *
     * @param record a copy of the record, without its tag and length
     * @param sequenceNumber see {@link SendEngine#takeSequenceNumber}; undefined unless needed
     */
    void rejected(D destination, byte[] record, long sequenceNumber, Outcome outcome)
            throws IOException;
}
