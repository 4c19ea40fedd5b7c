package io.github.flink.gcp.connector.pubsub.source;

import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import java.time.Instant;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Where a job without state starts. All but the default seek the subscription, which moves it for
 * every consumer. A restored job never seeks.
 */
@PublicEvolving
public final class PubSubStartPosition {
    /** The kinds of position, as SQL names them. */
    @Internal
    public enum Mode {
        CONTINUE_FROM_SUBSCRIPTION,
        EARLIEST_RETAINED,
        LATEST,
        TIMESTAMP,
        SNAPSHOT;

        @Override
        public String toString() {
            return Option.spell(this);
        }
    }

    final Settings settings = Settings.forBuilder();

    private PubSubStartPosition(Mode mode) {
        settings.set(StartupOptions.MODE, mode);
    }

    /** Starts with what the subscription has not acknowledged. This is the default. */
    public static PubSubStartPosition continueFromSubscription() {
        return new PubSubStartPosition(Mode.CONTINUE_FROM_SUBSCRIPTION);
    }

    /** Starts with all that the subscription or its topic retains. */
    public static PubSubStartPosition earliestRetained() {
        return new PubSubStartPosition(Mode.EARLIEST_RETAINED);
    }

    /** Acknowledges all that was published before the source is built. */
    public static PubSubStartPosition latest() {
        return new PubSubStartPosition(Mode.LATEST);
    }

    /**
     * Starts with the retained messages published from this time on, and acknowledges the older
     * ones.
     */
    public static PubSubStartPosition fromTimestamp(Instant time) {
        PubSubStartPosition position = new PubSubStartPosition(Mode.TIMESTAMP);
        position.settings.set(StartupOptions.MILLIS, time.toEpochMilli());
        return position;
    }

    /**
     * Starts from a snapshot of the same topic, given by its full name or its id in the
     * subscription's project.
     */
    public static PubSubStartPosition fromSnapshot(String name) {
        PubSubStartPosition position = new PubSubStartPosition(Mode.SNAPSHOT);
        position.settings.set(StartupOptions.SNAPSHOT, name);
        return position;
    }
}
