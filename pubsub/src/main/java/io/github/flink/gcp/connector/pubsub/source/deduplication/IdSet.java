package io.github.flink.gcp.connector.pubsub.source.deduplication;

/**
 * A set of 127-bit hashes in one array, with linear probing. It holds 21 to 43 bytes for each while
 * it grows, and shrinks again.
 */
final class IdSet {
    private static final int LEAST_SLOTS = 4;

    /** Pairs of halves. The high one is odd, or 0 in a free slot. */
    private long[] slots = new long[2 * LEAST_SLOTS];

    private int size;

    boolean add(long high, long low) {
        int slot = find(high | 1, low);
        if (slots[slot] != 0) {
            return false;
        }
        slots[slot] = high | 1;
        slots[slot + 1] = low;
        if (++size > slots.length / 8 * 3) {
            resize(2 * slots.length);
        }
        return true;
    }

    void remove(long high, long low) {
        int mask = slots.length - 1;
        int gap = find(high | 1, low);
        if (slots[gap] == 0) {
            return;
        }
        // Moves back each later id of the run whose search would now stop at the gap.
        for (int next = (gap + 2) & mask; slots[next] != 0; next = (next + 2) & mask) {
            if (((next - home(slots[next + 1])) & mask) >= ((next - gap) & mask)) {
                slots[gap] = slots[next];
                slots[gap + 1] = slots[next + 1];
                gap = next;
            }
        }
        slots[gap] = 0;
        if (--size < slots.length / 8 && slots.length > 2 * LEAST_SLOTS) {
            resize(slots.length / 2);
        }
    }

    /** The records of one message have consecutive low halves, which must not form one long run. */
    private int home(long low) {
        return (int) ((low * 0x9E3779B97F4A7C15L) >>> 33) & (slots.length - 2);
    }

    private int find(long high, long low) {
        int slot = home(low);
        while (slots[slot] != 0 && (slots[slot] != high || slots[slot + 1] != low)) {
            slot = (slot + 2) & (slots.length - 1);
        }
        return slot;
    }

    private void resize(int length) {
        long[] old = slots;
        slots = new long[length];
        for (int i = 0; i < old.length; i += 2) {
            if (old[i] != 0) {
                int slot = find(old[i], old[i + 1]);
                slots[slot] = old[i];
                slots[slot + 1] = old[i + 1];
            }
        }
    }
}
