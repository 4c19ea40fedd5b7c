package io.github.flink.gcp.connector.cloudtasks.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flink.gcp.connector.transport.send.Throttle;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.Test;

class PaceTest {
    private static final long MINUTE = TimeUnit.MINUTES.toNanos(1);

    private final Pace pace = new Pace(2000, 10, Throttle.SMOOTH);
    private long now = Long.MAX_VALUE - MINUTE;

    /** Sends as fast as allowed, and returns the rate of all ten subtasks. */
    private double send(int minutes) {
        long start = now;
        int calls = 0;
        for (; now - start < minutes * MINUTE; calls++) {
            pace.take(now, 1);
            now += pace.nanosUntilNext(now);
        }
        return 10 * calls / (60.0 * minutes);
    }

    @Test
    void itGrowsByHalfEveryFiveMinutesUpToTheCapAndStartsOverAfterAQuietSpell() {
        for (double expected : List.of(500.0, 750.0, 1125.0, 1687.0, 2000.0, 2000.0)) {
            assertThat(send(5)).isCloseTo(expected, Percentage.withPercentage(1));
        }
        var _ = send(4);
        now += 6 * MINUTE;
        assertThat(send(1)).isCloseTo(500, Percentage.withPercentage(1));
    }

    @Test
    void trafficInBurstsRampsToo() {
        var _ = send(3);
        now += 2 * MINUTE;

        assertThat(send(1)).isCloseTo(750, Percentage.withPercentage(1));
    }
}
