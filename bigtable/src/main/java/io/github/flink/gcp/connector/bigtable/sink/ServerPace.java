package io.github.flink.gcp.connector.bigtable.sink;

import com.google.bigtable.v2.RateLimitInfo;
import com.google.common.primitives.Doubles;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.send.Throttle;
import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import io.grpc.Status;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Bigtable's flow control: once per period the load is multiplied by the factor that it sends. Load
 * counts entries, since throttled batches grow. A limit exists only from the first call for less
 * load, and only while it binds and the signal lasts. Thread-safe.
 */
final class ServerPace implements Throttle {
    private static final double NO_LIMIT = Double.POSITIVE_INFINITY;
    private static final double LEAST_FACTOR = 0.7;
    private static final double MOST_FACTOR = 1.3;
    private static final double LEAST_PER_SECOND = 100;
    private static final int PERIODS_WITHOUT_SIGNAL = 3;

    private volatile double perSecond = NO_LIMIT;
    private long periodNanos;
    private long periodStart;
    private long heardAt;
    private long entries;
    private double entriesPerCall = 1;
    private long next;

    /** Returns the limit in entries per second, or -1 for none. */
    long limit() {
        return perSecond == NO_LIMIT ? -1 : (long) perSecond;
    }

    synchronized void heard(@Nullable RateLimitInfo info, Outcome call, long now) {
        long period =
                info == null ? 0 : TimeUnit.NANOSECONDS.convert(ProtoTimes.of(info.getPeriod()));
        if (info != null && period > 0 && info.getFactor() > 0) {
            if (periodNanos == 0) {
                startPeriod(now);
            }
            periodNanos = period;
            heardAt = now;
            adjust(Doubles.constrainToRange(info.getFactor(), LEAST_FACTOR, MOST_FACTOR), now);
        } else if (call.isOk()) {
            lift();
        } else if (periodNanos > 0
                && (call.isPushback() || call.code() == Status.Code.UNAVAILABLE)) {
            adjust(LEAST_FACTOR, now);
        }
    }

    private void adjust(double factor, long now) {
        if (now - periodStart < periodNanos) {
            return;
        }
        double load = entries * 1e9 / (now - periodStart);
        if (factor < 1) {
            perSecond = Math.max(LEAST_PER_SECOND, Math.min(perSecond, load) * factor);
        } else {
            perSecond = perSecond > 2 * load ? NO_LIMIT : perSecond * factor;
        }
        startPeriod(now);
    }

    private void startPeriod(long now) {
        periodStart = now;
        entries = 0;
    }

    private void lift() {
        perSecond = NO_LIMIT;
        periodNanos = 0;
    }

    @Override
    public synchronized double callsPerSecond() {
        return perSecond / entriesPerCall;
    }

    @Override
    public synchronized long nanosUntilNext(long now) {
        if ((now - heardAt) / PERIODS_WITHOUT_SIGNAL > periodNanos) {
            lift();
        }
        return perSecond == NO_LIMIT ? 0 : Math.max(0, next - now);
    }

    @Override
    public synchronized void take(long now, int records) {
        entries += records;
        entriesPerCall = records;
        long early = perSecond == NO_LIMIT ? 0 : Math.max(next - now, -Throttle.SMOOTH.toNanos());
        next = now + early + (long) (records * 1e9 / perSecond);
    }
}
