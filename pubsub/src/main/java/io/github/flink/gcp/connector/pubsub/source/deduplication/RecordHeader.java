package io.github.flink.gcp.connector.pubsub.source.deduplication;

/**
 * The first field of an identified record. Its low bits are the record's bucket, and the others are
 * the source's bound on publish times: 0 if unknown, or else 1 plus its epoch seconds modulo 48
 * days. Unaligned checkpoints store these records, so their type cannot gain a field.
 */
final class RecordHeader {
    private static final int BUCKET_BITS = 10;
    static final int BUCKETS = 1 << BUCKET_BITS;
    private static final int PERIOD_SECONDS = (1 << (Integer.SIZE - BUCKET_BITS)) - 1;

    private RecordHeader() {}

    /** Uses the low bits of {@code hash}. */
    static int encode(long hash, long publishBoundMillis) {
        int time =
                publishBoundMillis == Long.MIN_VALUE
                        ? 0
                        : 1 + Math.floorMod(publishBoundMillis / 1000, PERIOD_SECONDS);
        return time << BUCKET_BITS | getBucket((int) hash);
    }

    static int getBucket(int header) {
        return header & (BUCKETS - 1);
    }

    /**
     * Returns the latest time up to {@code nowMillis} that the header can stand for, or {@link
     * Long#MIN_VALUE}. Pub/Sub retains messages for 31 days at most, so that is the bound.
     */
    static long getPublishBoundMillis(int header, long nowMillis) {
        int time = header >>> BUCKET_BITS;
        long nowSeconds = nowMillis / 1000;
        return time == 0
                ? Long.MIN_VALUE
                : 1000 * (nowSeconds - Math.floorMod(nowSeconds - (time - 1), PERIOD_SECONDS));
    }
}
