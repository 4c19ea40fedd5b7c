package io.github.flink.gcp.connector.testkit.pubsub;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The leases of each ordering key of a subscription. The empty key has none. */
final class OutstandingKeys {
    private final Map<String, TreeMap<Integer, Lease>> leasesByKey = new HashMap<>();

    void add(String key, Lease lease) {
        if (!key.isEmpty()) {
            leasesByKey.computeIfAbsent(key, unused -> new TreeMap<>()).put(lease.position, lease);
        }
    }

    void remove(String key, Lease lease) {
        TreeMap<Integer, Lease> leases = leasesByKey.get(key);
        if (leases != null && leases.remove(lease.position) != null && leases.isEmpty()) {
            leasesByKey.remove(key);
        }
    }

    boolean contains(String key) {
        return leasesByKey.containsKey(key);
    }

    /**
     * Returns whether the key's next message may go to {@code holder} now. A key stays with its
     * client, and does not pass a message that an ended stream may have lost.
     */
    boolean canFollow(String key, Lease.Holder holder) {
        TreeMap<Integer, Lease> leases = leasesByKey.get(key);
        if (leases == null) {
            return true;
        }
        Lease last = leases.lastEntry().getValue();
        return last.holder == holder && (last.confirmed || last.streamNumber == holder.streamCount);
    }

    boolean hasEarlierLease(String key, Lease lease) {
        TreeMap<Integer, Lease> leases = leasesByKey.get(key);
        return leases != null && leases.firstKey() != lease.position;
    }

    List<Lease> getLeasesFrom(String key, int position) {
        return List.copyOf(
                leasesByKey.getOrDefault(key, new TreeMap<>()).tailMap(position).values());
    }
}
