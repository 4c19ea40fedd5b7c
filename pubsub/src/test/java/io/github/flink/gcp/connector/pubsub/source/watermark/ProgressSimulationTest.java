package io.github.flink.gcp.connector.pubsub.source.watermark;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Streams of one subscription on a stepped clock, with the default timeouts. */
class ProgressSimulationTest {
    private static final DeliveryTimeouts TIMEOUTS = new DeliveryTimeouts(60_000);
    private static final long STEP_MILLIS = TIMEOUTS.getReportIntervalMillis();
    private static final long START_MILLIS = 1_800_000_000_000L;
    private static final Duration LEASE = Duration.ofSeconds(20);

    private final List<StreamProgress> streams = new ArrayList<>();
    private SubscriptionProgress subscription;
    private long nowMillis = START_MILLIS;
    private long boundMillis = Long.MIN_VALUE;

    private void start(int streamCount) {
        subscription = new SubscriptionProgress(TIMEOUTS, streamCount, LEASE);
        IntStream.range(0, streamCount)
                .forEach(_ -> streams.add(new StreamProgress(TIMEOUTS, nowMillis)));
    }

    private void deliver(int streamIndex, long publishMillis) {
        assertThat(publishMillis)
                .as("publish time at %d ms", nowMillis - START_MILLIS)
                .isGreaterThanOrEqualTo(boundMillis);
        StreamProgress stream = streams.get(streamIndex);
        stream.confirmReadingTime(nowMillis);
        stream.onEmitted(stream.onMessagesReceived(), publishMillis, publishMillis);
    }

    /** Runs {@code traffic} at each step. Every stream works, and responds to its pings. */
    private void run(int seconds, Runnable traffic) {
        for (long end = nowMillis + seconds * 1000L; nowMillis < end; ) {
            nowMillis += STEP_MILLIS;
            streams.forEach(stream -> stream.addReadingTime(STEP_MILLIS));
            traffic.run();
            for (int index = 0; index < streams.size(); index++) {
                if (nowMillis % TIMEOUTS.getPingIntervalMillis() == 0) {
                    streams.get(index).confirmReadingTime(nowMillis);
                }
                subscription.addReport(index, streams.get(index).getProgress(nowMillis));
            }
            boundMillis = Math.max(boundMillis, subscription.getProgress(Set.of()).publishMillis());
        }
    }

    private void deliverFreshMessages() {
        IntStream.range(0, streams.size()).forEach(index -> deliver(index, nowMillis));
    }

    private HoldReason getReason() {
        return subscription.getProgress(Set.of()).reason();
    }

    @Test
    void followsFreshTrafficWithin11SecondsAfterStartup() {
        start(3);
        run(60, this::deliverFreshMessages);
        assertThat(getReason()).isEqualTo(HoldReason.STARTUP);
        assertThat(boundMillis).isEqualTo(Long.MIN_VALUE);

        run(15, this::deliverFreshMessages);

        run(
                300,
                () -> {
                    assertThat(nowMillis - boundMillis).isLessThanOrEqualTo(11_000);
                    assertThat(getReason()).isEqualTo(HoldReason.NONE);
                    deliverFreshMessages();
                });
    }

    @ParameterizedTest
    @CsvSource({"0, 0", "7200, 0", "0, 80"})
    void followsClockWithin105SecondsWhenDrainedOrSparse(int backlogSeconds, int gapSeconds) {
        start(2);
        run(100, () -> deliver(0, nowMillis - backlogSeconds * 1000L));

        run(100, () -> {});

        run(
                600,
                () -> {
                    assertThat(nowMillis - boundMillis).isBetween(60_000L, 105_000L);
                    assertThat(getReason()).isEqualTo(HoldReason.SILENT_STREAM);
                    if (gapSeconds > 0 && nowMillis % (gapSeconds * 1000L) == 0) {
                        deliver(0, nowMillis);
                    }
                });
    }

    @Test
    void keepsAdvancingUnderRepeatedReconnects() {
        start(2);
        run(100, this::deliverFreshMessages);

        run(
                600,
                () -> {
                    subscription.addLoss(nowMillis);
                    deliverFreshMessages();
                    assertThat(nowMillis - boundMillis).isLessThan(60_000);
                });

        assertThat(getReason()).isEqualTo(HoldReason.REDELIVERY);
    }

    @Test
    void standsStillWhileResponsesWaitToBeEmitted() {
        start(1);
        run(100, this::deliverFreshMessages);
        StreamProgress.Receipt receipt = streams.getFirst().onMessagesReceived();

        run(600, () -> {});

        assertThat(boundMillis).isLessThan(receipt.wallMillis());
        assertThat(streams.getFirst().isEmpty()).isFalse();
    }

    @Test
    void retainsResponsesWhoseOrderingKeysAwaitAnAck() {
        start(1);
        run(100, this::deliverFreshMessages);
        long blockedMillis = nowMillis;
        streams.getFirst().retainResponsesFrom(blockedMillis);
        run(300, this::deliverFreshMessages);
        deliver(0, blockedMillis);

        streams.getFirst().retainResponsesFrom(Long.MAX_VALUE);
        run(75, this::deliverFreshMessages);

        assertThat(getReason()).isEqualTo(HoldReason.NONE);
    }

    @Test
    void addedStreamInheritsProgress() {
        start(1);
        run(100, this::deliverFreshMessages);

        StreamProgress added = streams.getFirst().copyForNewStream();

        assertThat(added.getProgress(nowMillis)).isEqualTo(subscription.getProgress(Set.of()));
    }

    /**
     * Any stream may pause at any time, and a lost message returns to any stream after its lease.
     */
    @ParameterizedTest
    @MethodSource("getSeeds")
    void staysBehindEveryMessageUnderPausesAndLosses(int seed) {
        RandomGenerator random = new SplittableRandom(seed);
        start(random.nextInt(1, 5));
        record Pending(int stream, long dueMillis, long publishMillis) {}
        List<Pending> pending = new ArrayList<>();
        long[] pauseEndMillis = new long[streams.size()];
        int backlogSeconds = random.nextBoolean() ? 0 : 7200;
        int stepsPerMessage = random.nextBoolean() ? 1 : random.nextInt(1, 300);

        run(
                1800,
                () -> {
                    for (int stream = 0; stream < streams.size(); stream++) {
                        if (pauseEndMillis[stream] < nowMillis && random.nextInt(400) == 0) {
                            pauseEndMillis[stream] = nowMillis + random.nextLong(60_001);
                        }
                        // A backlog is read at three times its rate, and has no gaps.
                        long backlogMillis =
                                START_MILLIS
                                        - backlogSeconds * 1000L
                                        + 3 * (nowMillis - START_MILLIS);
                        if (backlogSeconds > 0 || random.nextInt(stepsPerMessage) == 0) {
                            long publishMillis =
                                    Math.min(
                                            nowMillis,
                                            backlogSeconds > 0 ? backlogMillis : nowMillis);
                            boolean lost = random.nextInt(500) == 0;
                            if (lost) {
                                subscription.addLoss(nowMillis);
                            }
                            pending.add(
                                    new Pending(
                                            lost ? random.nextInt(streams.size()) : stream,
                                            nowMillis
                                                    + (lost
                                                            ? LEASE.toMillis()
                                                            : random.nextInt(2000)),
                                            publishMillis));
                        }
                    }
                    List<Pending> due =
                            pending.stream()
                                    .filter(message ->
                                            Math.max(
                                                            message.dueMillis,
                                                            pauseEndMillis[message.stream])
                                                    <= nowMillis)
                                    .toList();
                    pending.removeAll(due);
                    due.forEach(message -> deliver(message.stream, message.publishMillis));
                });

        assertThat(boundMillis).isGreaterThan(START_MILLIS - backlogSeconds * 1000L + 1_400_000);
    }

    static IntStream getSeeds() {
        return IntStream.range(0, 100);
    }
}
