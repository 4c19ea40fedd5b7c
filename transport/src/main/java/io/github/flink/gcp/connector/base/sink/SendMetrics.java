package io.github.flink.gcp.connector.base.sink;

import io.github.flink.gcp.connector.base.CommonMetric;
import io.github.flink.gcp.connector.base.Metric;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.send.SendEngine;
import io.grpc.Status;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/** The metrics of one send engine, beside those that Flink defines. */
@Internal
public final class SendMetrics {
    private final MetricGroup group;

    private final Map<Status.Code, Counter> errors = new EnumMap<>(Status.Code.class);

    /** {@code inFlight} counts the records that are held, in the service's word for them. */
    public SendMetrics(MetricGroup group, SendEngine<?> engine, Metric inFlight) {
        this(group, engine::oldestUnansweredNanos);
        inFlight.gauge(group, engine::heldRecords);
        CommonMetric.IN_FLIGHT_BYTES.gauge(group, engine::heldBytes);
    }

    /** For calls that hold no records. */
    public SendMetrics(MetricGroup group, LongSupplier oldestInFlightNanos) {
        this.group = group;
        CommonMetric.OLDEST_UNANSWERED_MILLIS.gauge(
                group, () -> TimeUnit.NANOSECONDS.toMillis(oldestInFlightNanos.getAsLong()));
    }

    public void attemptFailed(Outcome outcome) {
        errors.computeIfAbsent(
                        outcome.code(),
                        code ->
                                CommonMetric.ERRORS.counter(
                                        group.addGroup("errorClass", code.name())))
                .inc();
    }
}
