package io.github.flink.gcp.connector.transport;

import java.time.InstantSource;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.VisibleForTesting;

/**
 * The time of all connectors in a class loader. Tests of whole jobs replace it, since they cannot
 * pass a clock through a job graph. Thread-safe.
 */
@Internal
public record ClockOverride(InstantSource wallClock, UnaryOperator<Scheduler> schedulerDecorator) {
    public static final ClockOverride NONE =
            new ClockOverride(InstantSource.system(), UnaryOperator.identity());

    private static volatile ClockOverride current = NONE;

    public static ClockOverride getCurrent() {
        return current;
    }

    /** Applies to connections that are created from now on. */
    @VisibleForTesting
    public static void setCurrent(ClockOverride override) {
        current = override;
    }
}
