package io.github.flink.gcp.connector.pubsub.source;

import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.source.deduplication.DeduplicatedStream;
import io.github.flink.gcp.connector.pubsub.source.deduplication.DeduplicationOptions;
import io.github.flink.gcp.connector.pubsub.source.deduplication.IdentifyingDecoder;
import java.time.Duration;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Reads a source without the repeats that Pub/Sub, restarts and publishers' retries cause. It adds
 * a shuffle and a step whose state holds recent ids, so it works across restores and rescaling.
 * Immutable.
 */
@PublicEvolving
public final class Deduplication {
    private final Settings settings;

    private Deduplication(Settings settings) {
        this.settings = settings;
    }

    /** Removes redeliveries. */
    public static Deduplication byMessageId() {
        return new Deduplication(Settings.forBuilder());
    }

    /**
     * Also removes messages that were published twice with the same value of this attribute. One
     * without it goes by its message id.
     */
    public static Deduplication byAttribute(String name) {
        return byMessageId().with(DeduplicationOptions.ID_ATTRIBUTE, name);
    }

    /**
     * Sets how long an id is retained: 10 minutes by default. Downtime and time in which the source
     * is behind do not count.
     */
    public Deduplication within(Duration window) {
        return with(DeduplicationOptions.WINDOW, window);
    }

    /**
     * Sets the heap per subtask for ids, 64 bytes each. Beyond it the oldest are forgotten early.
     */
    public Deduplication maxBytes(long bytes) {
        return with(DeduplicationOptions.MAX_BYTES, new MemorySize(Math.max(0, bytes)));
    }

    private <V> Deduplication with(Option<V> option, V value) {
        Settings changed = settings.copy();
        changed.set(option, value);
        return new Deduplication(changed);
    }

    /**
     * Takes the place of {@code env.fromSource}. Both steps get their uids from the name, so keep
     * that across savepoints.
     */
    public <T> SingleOutputStreamOperator<T> fromSource(
            StreamExecutionEnvironment env,
            PubSubSource<T> source,
            WatermarkStrategy<T> watermarks,
            String name) {
        var identified =
                new PubSubSource<>(
                        source.definition,
                        new IdentifyingDecoder<>(
                                source.deserializer, settings, source.definition.isOrdered()));
        return DeduplicatedStream.withoutRepeats(
                        env.fromSource(
                                        identified,
                                        DeduplicatedStream.ofIdentified(watermarks),
                                        name)
                                .uid(name),
                        settings)
                .uid(name + "-deduplication");
    }
}
