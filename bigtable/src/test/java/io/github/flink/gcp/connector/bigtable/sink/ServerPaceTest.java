package io.github.flink.gcp.connector.bigtable.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.bigtable.v2.RateLimitInfo;
import io.github.flink.gcp.connector.transport.Outcome;
import java.util.List;
import org.junit.jupiter.api.Test;

class ServerPaceTest {
    private static final long SECOND = 1_000_000_000;

    private final ServerPace pace = new ServerPace();
    private long now;

    /** Offers this many entries a second for ten seconds, and returns how many went. */
    private long period(int offered, double factor) {
        RateLimitInfo.Builder info = RateLimitInfo.newBuilder().setFactor(factor);
        info.getPeriodBuilder().setSeconds(10);
        long sent = 0;
        for (int step = 0; step < 10_000; step++, now += SECOND / 1000) {
            pace.heard(info.build(), Outcome.OK, now);
            if (pace.nanosUntilNext(now) == 0) {
                pace.take(now, offered / 1000);
                sent += offered / 1000;
            }
        }
        return sent / 10;
    }

    @Test
    void followsTheFactorOncePerPeriodFromTheLoadThatThereWas() {
        assertThat(List.of(period(100_000, 1.2), period(100_000, 1.2))).containsOnly(100_000L);
        assertThat(period(100_000, 0.1)).isCloseTo(70_000, withinPercentage(1));
        assertThat(period(100_000, 0.9)).isCloseTo(63_000, withinPercentage(1));
        assertThat(period(100_000, 5)).isCloseTo(81_900, withinPercentage(1));
    }

    @Test
    void aLimitThatNoLongerBindsIsLiftedSoThatABurstIsNotHeldToIt() {
        period(100_000, 0.7);
        period(1000, 0.7);
        assertThat(pace.limit()).isPositive();
        period(1000, 1);
        assertThat(pace.limit()).isEqualTo(-1);
    }

    @Test
    void aLimitDoesNotOutliveItsSignal() {
        period(100_000, 0.7);
        period(100_000, 0.7);
        pace.take(now, 100_000_000);
        assertThat(pace.nanosUntilNext(now + 20 * SECOND)).isPositive();
        assertThat(pace.nanosUntilNext(now + 31 * SECOND)).isZero();
    }
}
