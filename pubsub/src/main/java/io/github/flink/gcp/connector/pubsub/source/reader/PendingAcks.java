package io.github.flink.gcp.connector.pubsub.source.reader;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Remembers which messages each checkpoint covers: exactly those emitted before it. Nothing goes
 * into Flink's state, as Pub/Sub sends again whatever was not acknowledged. Owned by the task
 * thread.
 */
final class PendingAcks {
    /** Responses that were begun and that the last snapshot does not cover whole. */
    private List<AckIds> open = new ArrayList<>();

    private final NavigableMap<Long, List<AckIds.Prefix>> byCheckpoint = new TreeMap<>();

    void begin(AckIds ids) {
        open.add(ids);
    }

    void snapshot(long checkpointId) {
        List<AckIds.Prefix> covered =
                byCheckpoint.computeIfAbsent(checkpointId, id -> new ArrayList<>());
        List<AckIds> stillOpen = new ArrayList<>();
        for (AckIds ids : open) {
            if (ids.emitted > ids.covered) {
                ids.covered = ids.emitted;
                covered.add(new AckIds.Prefix(ids, ids.covered));
            }
            if (ids.covered < ids.count) {
                stillOpen.add(ids);
            }
        }
        open = stillOpen;
    }

    /** Takes what this checkpoint and all before it cover, since notices can be lost. */
    List<AckIds.Prefix> complete(long checkpointId) {
        Map<Long, List<AckIds.Prefix>> done = byCheckpoint.headMap(checkpointId, true);
        List<AckIds.Prefix> all = new ArrayList<>();
        done.values().forEach(all::addAll);
        done.clear();
        return all;
    }
}
