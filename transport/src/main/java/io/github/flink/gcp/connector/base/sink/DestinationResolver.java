package io.github.flink.gcp.connector.base.sink;

import java.io.Serializable;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.connector.sink2.SinkWriter;

/**
 * Chooses the destination of each record. Return the same few objects where you can: that is faster
 * than building one per record.
 *
 * @param <T> the record type
 * @param <D> the connector's destination type
 */
@PublicEvolving
@FunctionalInterface
public interface DestinationResolver<T, D> extends Serializable {
    /**
     * Returns the destination. If the destination's {@code of} method refuses a name, the record
     * goes to the failure handler. Null or any other exception fails the job.
     */
    D resolve(T element, SinkWriter.Context context);
}
