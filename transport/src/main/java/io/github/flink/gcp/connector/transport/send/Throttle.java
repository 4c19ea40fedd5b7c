package io.github.flink.gcp.connector.transport.send;

import java.time.Duration;
import org.apache.flink.annotation.Internal;

/** Limits how fast an engine sends, retries included. Called on the engine's thread. */
@Internal
public interface Throttle {
    /** A burst that only makes up for the lateness of timers. */
    Duration SMOOTH = Duration.ofMillis(50);

    /** Returns the present limit, which bounds how many batches may queue up behind it. */
    double callsPerSecond();

    /** Returns how long the next call must wait, or 0. */
    long nanosUntilNext(long now);

    /** Counts a call that starts now. */
    void take(long now, int records);
}
