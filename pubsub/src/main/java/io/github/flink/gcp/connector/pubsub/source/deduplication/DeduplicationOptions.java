package io.github.flink.gcp.connector.pubsub.source.deduplication;

import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.AttributeOption;
import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.MemorySize;

/** The options of de-duplication. */
@Internal
public final class DeduplicationOptions {
    public static final Option<Boolean> ENABLED =
            Option.flag(
                            "scan.deduplication.enabled",
                            false,
                            "Whether repeats of a message are removed. An id attribute or a changelog format switches it on too.")
                    .orKey("scan.restore-deduplication.enabled");
    public static final Option<String> ID_ATTRIBUTE =
            AttributeOption.of(
                    "byAttribute",
                    "scan.deduplication.id-attribute",
                    "The attribute that identifies a message. One without it goes by its message id. With a changelog format the default is change-id.");
    public static final Option<Duration> WINDOW =
            Option.duration(
                            "scan.deduplication.window",
                            Duration.ofMinutes(10),
                            "How long an id is retained. Downtime and time in which the source is behind do not count.")
                    .setBy("within")
                    .orKey("scan.restore-deduplication.ttl")
                    .mustBe(
                            "from a second to a year",
                            window -> window.toSeconds() >= 1 && window.toDays() <= 366);
    public static final Option<MemorySize> MAX_BYTES =
            Option.size(
                            "scan.deduplication.max-bytes",
                            "Heap per subtask for remembered ids, 64 bytes each. By default as much as the ack window, with which it shares 45% of the heap.")
                    .setBy("maxBytes")
                    .mustBe("at least 1 MiB", size -> size.getMebiBytes() >= 1);

    public static final List<Option<?>> ALL = List.of(ENABLED, ID_ATTRIBUTE, WINDOW, MAX_BYTES);

    private DeduplicationOptions() {}

    /** Returns whether a table removes repeats, and throws if its options say neither. */
    public static boolean areOn(Settings settings) {
        if (settings.has(ENABLED)) {
            return settings.require(ENABLED);
        }
        if (!settings.has(ID_ATTRIBUTE)) {
            ALL.forEach(option -> settings.refuseWithout(option, ENABLED));
        }
        return settings.has(ID_ATTRIBUTE);
    }
}
