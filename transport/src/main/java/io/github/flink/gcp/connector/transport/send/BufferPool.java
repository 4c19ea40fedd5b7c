package io.github.flink.gcp.connector.transport.send;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;

/**
 * One engine's byte budget, and the arrays that it reuses. Arrays in use, spare arrays and overhead
 * together stay within the budget, as long as callers ask {@link #hasRoom} first.
 */
final class BufferPool {
    /** Capacities are powers of two less this, so that large arrays fill whole G1 regions. */
    private static final int ARRAY_HEADER = 32;

    private static final int SMALLEST_POWER = 7;
    private static final int LARGEST_POWER = 20;
    static final int LARGEST = (1 << LARGEST_POWER) - ARRAY_HEADER;

    private final LongSupplier budget;
    private final List<ArrayDeque<byte[]>> spare = new ArrayList<>();
    private long spareBytes;
    private long usedBytes;

    BufferPool(LongSupplier budget) {
        this.budget = budget;
        for (int power = 0; power <= LARGEST_POWER; power++) {
            spare.add(new ArrayDeque<>());
        }
    }

    /** Returns the length of the array that {@link #take} gives for this many bytes. */
    static int capacityFor(int bytes) {
        return bytes > LARGEST ? bytes : (1 << powerFor(bytes)) - ARRAY_HEADER;
    }

    private static int powerFor(int bytes) {
        return Math.max(
                SMALLEST_POWER, 32 - Integer.numberOfLeadingZeros(bytes + ARRAY_HEADER - 1));
    }

    long usedBytes() {
        return usedBytes;
    }

    boolean hasRoom(long bytes) {
        return usedBytes + bytes <= budget.getAsLong();
    }

    byte[] take(int bytes) {
        byte[] array = bytes > LARGEST ? null : spare.get(powerFor(bytes)).pollLast();
        if (array != null) {
            spareBytes -= array.length;
        }
        charge(capacityFor(bytes));
        return array != null ? array : new byte[capacityFor(bytes)];
    }

    byte[] takeExactly(int bytes) {
        charge(bytes);
        return new byte[bytes];
    }

    /** Counts memory that is held elsewhere, or with a negative amount stops counting it. */
    void charge(long bytes) {
        usedBytes += bytes;
        for (int power = LARGEST_POWER; spareBytes > 0 && !hasRoom(spareBytes); ) {
            byte[] dropped = spare.get(power).pollFirst();
            if (dropped == null) {
                power--;
            } else {
                spareBytes -= dropped.length;
            }
        }
    }

    /** Takes back an array that nobody will read again. */
    void recycle(byte[] array) {
        usedBytes -= array.length;
        if (array.length <= LARGEST && array.length == capacityFor(array.length)) {
            spare.get(powerFor(array.length)).addLast(array);
            spareBytes += array.length;
        }
    }
}
