package io.github.flink.gcp.connector.transport.send;

import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * A record that shares its batch with those of other keys, and must not be out together with
 * another of its own key. Used on the engine's thread.
 *
 * @param <D> what the records of a batch share
 */
@Internal
public interface KeyedRecord<D> {
    D destination();

    /** Returns a hash of destination and key. A collision only makes records wait needlessly. */
    long keyHash();

    /** Returns the size of the field that {@link #writeTo} writes. */
    int size();

    /** Returns what the record counts against {@link Protocol#maxBatchWeight()}. */
    int weight();

    void writeTo(WireBuffer batch);

    /** Returns a copy to keep while it waits. The original may then be reused. */
    KeyedRecord<D> copy();

    /** Returns whether the record can be merged with a later one that has its hash. */
    boolean joins(KeyedRecord<D> later);

    /** Returns the one record that stands for these copies, of which this is the first. */
    KeyedRecord<D> join(List<KeyedRecord<D>> parts);

    /** Tells a waiting copy that the record ahead of it has been settled. */
    void movedUp();
}
