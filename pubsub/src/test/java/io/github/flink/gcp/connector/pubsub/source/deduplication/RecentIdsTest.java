package io.github.flink.gcp.connector.pubsub.source.deduplication;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.Test;

class RecentIdsTest implements RecentIds.Store {
    private static final long PLENTY = 1 << 30;

    private final Map<List<Long>, byte[]> stored = new HashMap<>();
    private RecentIds ids = new RecentIds(this, Duration.ofSeconds(10), 0);

    @Override
    public void put(int bucket, long millis, byte[] chunk) {
        stored.put(List.of((long) bucket, millis), chunk);
    }

    @Override
    public void remove(int bucket, long millis) {
        assertThat(stored.remove(List.of((long) bucket, millis))).isNotNull();
    }

    private void restoreAt(long millis) throws Exception {
        restoreAt(millis, PLENTY);
    }

    private void restoreAt(long millis, long mostBytes) throws Exception {
        ids = new RecentIds(this, Duration.ofSeconds(10), millis);
        for (var chunk : Map.copyOf(stored).entrySet()) {
            ids.restore(
                    chunk.getKey().get(0).intValue(),
                    chunk.getKey().get(1),
                    chunk.getValue(),
                    mostBytes);
        }
    }

    @Test
    void theSetAgreesWithTheJdksAsItGrowsAndShrinks() {
        Random random = new Random(1);
        IdSet set = new IdSet();
        Set<List<Long>> expected = new HashSet<>();
        for (int step = 0; step < 200_000; step++) {
            List<Long> id = List.of(2L * random.nextInt(3), (long) random.nextInt(300));
            if (random.nextDouble() < (step / 5000 % 2 == 0 ? 0.9 : 0.05)) {
                assertThat(set.add(id.get(0), id.get(1))).isEqualTo(expected.add(id));
            } else {
                set.remove(id.get(0), id.get(1));
                expected.remove(id);
            }
        }
    }

    @Test
    void anIdLastsForTheWindowOfRunningTime() throws Exception {
        ids.add(1, 2, 3);
        ids.seal(1000, PLENTY);
        ids.evictExpired(11_000);
        assertThat(ids.add(1, 2, 3)).isFalse();

        restoreAt(900_000);
        ids.evictExpired(910_000);
        assertThat(ids.add(1, 2, 3)).isFalse();

        ids.evictExpired(910_001);
        assertThat(stored).isEmpty();
        assertThat(ids.heapBytes()).isZero();
        assertThat(ids.add(1, 2, 3)).isTrue();
    }

    @Test
    void retainsIdsWhileSourceIsBehind() throws Exception {
        ids.add(1, 2, 3);
        ids.seal(1000, PLENTY);
        restoreAt(2000);
        ids.add(1, 2, 4);
        ids.seal(3000, PLENTY);

        ids.seal(1_800_000, PLENTY);
        ids.evictExpired(Long.MIN_VALUE);
        ids.evictExpired(12_000);
        assertThat(List.of(ids.add(1, 2, 3), ids.add(1, 2, 4))).containsOnly(false);

        ids.evictExpired(15_000);
        assertThat(stored).isEmpty();
    }

    @Test
    void headerCarriesBucketAndPublishBound() {
        long nowMillis = 1_800_000_000_000L;
        for (long ageSeconds = 0;
                ageSeconds <= Duration.ofDays(31).toSeconds();
                ageSeconds += 9973) {
            int header = RecordHeader.encode(-ageSeconds, nowMillis - ageSeconds * 1000);
            assertThat(RecordHeader.getBucket(header)).isEqualTo(-ageSeconds & 1023);
            assertThat(RecordHeader.getPublishBoundMillis(header, nowMillis))
                    .isEqualTo(nowMillis - ageSeconds * 1000);
        }
        // A version-1 unaligned checkpoint has the bucket alone.
        assertThat(RecordHeader.encode(1023, Long.MIN_VALUE)).isEqualTo(1023);
        assertThat(RecordHeader.getPublishBoundMillis(1023, nowMillis)).isEqualTo(Long.MIN_VALUE);
    }

    @Test
    void aFloodOfNewIdsStaysInTheBoundAndDoesNotPushOutTheRestoredOnes() throws Exception {
        ids.add(0, 0, -1);
        ids.seal(1, PLENTY);
        restoreAt(1);

        long early = 0;
        for (int id = 0; id < 10_000; id++) {
            ids.add(id % 4, 0, id);
            early += id % 100 == 99 ? ids.seal(1, 100_000) : 0;
        }

        assertThat(ids.heapBytes()).isBetween(90_000L, 100_000L);
        assertThat(early).isBetween(8000L, 9000L);
        assertThat(List.of(ids.add(0, 0, -1), ids.add(3, 0, 9999), ids.add(0, 0, 0)))
                .containsExactly(false, false, true);
    }

    @Test
    void aTrickleCostsLittleMoreThanItsIdsAndARestoreKeepsTheNewestThatFit() throws Exception {
        for (int id = 0; id < 1000; id++) {
            ids.add(0, 0, id);
            ids.seal(10L * id, PLENTY);
        }
        assertThat(ids.heapBytes()).isLessThan(70_000);

        restoreAt(10_000, 20_000);

        assertThat(ids.heapBytes()).isLessThanOrEqualTo(20_000);
        assertThat(stored).hasSize(5);
        assertThat(List.of(ids.add(0, 0, 999), ids.add(0, 0, 0))).containsExactly(false, true);
    }

    @Test
    void orderingKeysThatShareABucketMayUseTheSameIds() throws Exception {
        for (int key = 0; key < 200; key++) {
            var record =
                    identify(
                                    "one",
                                    PubsubMessage.newBuilder()
                                            .setOrderingKey("k" + key)
                                            .putAttributes("id", "1"),
                                    true)
                            .get(0);
            assertThat(ids.add(record.f0, record.f1, record.f2)).isTrue();
        }
    }

    private static List<Tuple4<Integer, Long, Long, String>> identify(
            String subscription, PubsubMessage.Builder message, boolean ordered)
            throws IOException {
        Settings settings = Settings.forBuilder();
        settings.set(DeduplicationOptions.ID_ATTRIBUTE, "id");
        List<Tuple4<Integer, Long, Long, String>> records = new ArrayList<>();
        new IdentifyingDecoder<>(
                        PubSubDeserializationSchema.payload(
                                new SimpleStringSchema() {
                                    @Override
                                    public void deserialize(byte[] data, Collector<String> out) {
                                        out.collect("one");
                                        out.collect("two");
                                    }
                                }),
                        settings,
                        ordered)
                .deserialize(
                        message.build(),
                        SubscriptionDestination.of("acme", subscription),
                        new ListCollector<>(records));
        return records;
    }

    @Test
    void onlyTheSameRecordOfTheSameMessageOfTheSameSubscriptionIsARepeat() throws Exception {
        PubsubMessage.Builder plain = PubsubMessage.newBuilder().setMessageId("7");
        List<Boolean> passed = new ArrayList<>();
        for (var records :
                List.of(
                        identify("one", plain, false),
                        identify("two", plain, false),
                        identify("one", plain.clone().putAttributes("id", "7"), false),
                        identify(
                                "one",
                                plain.clone().putAttributes("id", "7").setMessageId("8"),
                                false),
                        identify("one", plain.clone().putAttributes("id", ""), false))) {
            for (var record : records) {
                passed.add(ids.add(record.f0, record.f1, record.f2));
            }
        }

        assertThat(passed)
                .containsExactly(true, true, true, true, true, true, false, false, false, false);
    }

    @Test
    void version1OfTheStateKeepsItsBytes() throws Exception {
        PubsubMessage.Builder message =
                PubsubMessage.newBuilder().setMessageId("7").setOrderingKey("k");
        for (var record :
                List.of(
                        identify("one", message, false).get(1),
                        identify("one", message.putAttributes("id", "a"), true).get(0))) {
            ids.add(record.f0, record.f1, record.f2);
        }
        ids.seal(5, PLENTY);

        assertThat(
                        stored.entrySet().stream()
                                .map(chunk ->
                                        chunk.getKey()
                                                + HexFormat.of().formatHex(chunk.getValue())))
                .containsExactlyInAnyOrder(
                        "[434, 5]01a0d0f9ae9531ac3161ad3268a145d5d9",
                        "[682, 5]01ca4e129bdf7cfaaadbfda017c87e2155");
        assertThatThrownBy(() -> ids.restore(0, 0, new byte[] {2}, PLENTY))
                .hasMessageContaining("newer release");
    }
}
