package io.github.flink.gcp.connector.transport.send;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The records of one destination and ordering key. With a key, one batch at a time is out, retries
 * included, and the rest wait here in order. A lane exists only while it has batches.
 */
final class Lane<D> {
    final Target<D> target;
    final @Nullable String key;

    /** The batch that takes new records. */
    @Nullable Batch<D> open;

    /** Sealed batches behind the one that is out. Always empty without a key. */
    final ArrayDeque<Batch<D>> waiting = new ArrayDeque<>(1);

    /** Whether the lane has a key and a batch out. */
    boolean muted;

    int batches;

    /** The size of the last sealed batch, which the next is likely to reach. */
    int lastBatchBytes;

    Lane(Target<D> target, @Nullable String key) {
        this.target = target;
        this.key = key;
    }

    /** A destination that has lanes. */
    static final class Target<D> {
        final D destination;
        final Protocol.Route route;
        final Map<@Nullable String, Lane<D>> lanes = new HashMap<>();

        Target(D destination, Protocol.Route route) {
            this.destination = destination;
            this.route = route;
        }
    }
}
