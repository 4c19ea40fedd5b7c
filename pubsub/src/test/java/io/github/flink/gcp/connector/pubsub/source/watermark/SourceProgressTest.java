package io.github.flink.gcp.connector.pubsub.source.watermark;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SourceProgressTest {
    private static final String SPLIT = "subscription";

    private final SourceProgress progress = new SourceProgress(new DeliveryTimeouts(60_000));

    @BeforeEach
    void addSubscription() {
        progress.addSubscription(SPLIT, 2, Duration.ofSeconds(20));
    }

    private ProgressUpdate report(
            int subtask, long millis, boolean loss, boolean mayBeIdle, boolean hasPausedSplit) {
        return progress.handleReport(
                subtask,
                new ProgressReport(
                        Map.of(
                                SPLIT,
                                new DeliveryProgress(millis, millis, millis, HoldReason.NONE)),
                        loss ? Set.of(SPLIT) : Set.of(),
                        Set.of(),
                        true,
                        mayBeIdle,
                        hasPausedSplit,
                        -1,
                        millis));
    }

    @ParameterizedTest
    @CsvSource({
        "2000, false, true, false",
        "2001, false, false, true",
        "60000, true, false, false",
        "60000, true, true, true"
    })
    void excludesStalePeerIfActiveOrIfAlignmentIsInUse(
            long ageMillis, boolean peerIdle, boolean aligned, boolean excluded) {
        report(0, 0, false, peerIdle, false);

        ProgressUpdate update = report(1, ageMillis, false, false, aligned);

        assertThat(update.complete()).isEqualTo(!excluded);
        assertThat(update.getMinProgress().publishMillis()).isEqualTo(excluded ? ageMillis : 0);
    }

    @Test
    void retainsCapForExcludedPeer() {
        report(0, 0, false, false, false);
        report(1, 0, false, false, false);
        report(1, 1000, true, false, false);
        assertThat(report(1, 100_000, false, false, false).getMinProgress().publishMillis())
                .isEqualTo(100_000);

        DeliveryProgress ofPeer = report(0, 2000, false, false, false).getMinProgress();

        assertThat(ofPeer.publishMillis()).isZero();
        assertThat(ofPeer.reason()).isEqualTo(HoldReason.REDELIVERY);
    }
}
