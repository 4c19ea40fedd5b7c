package io.github.flink.gcp.connector.base;

import com.google.common.base.CaseFormat;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;

/** The one definition of a metric, as the constant of an enum. The reference is made from these. */
@Internal
public interface Metric {
    String name();

    String meaning();

    /** Returns the name as Flink reports it: {@code inFlightBytes}. */
    default String key() {
        return CaseFormat.UPPER_UNDERSCORE.to(CaseFormat.LOWER_CAMEL, name());
    }

    /** Returns a counter for the task thread. */
    default Counter counter(MetricGroup group) {
        return group.counter(key());
    }

    /** Returns a counter for any thread. */
    default Counter sharedCounter(MetricGroup group) {
        return group.counter(key(), new ThreadSafeSimpleCounter());
    }

    default <N extends Number> void gauge(MetricGroup group, Gauge<N> value) {
        group.gauge(key(), value);
    }
}
