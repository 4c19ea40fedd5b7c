package io.github.flink.gcp.connector.pubsub.source;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Comparators;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.apache.flink.util.TimeUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The options of a start position, and the seek that they ask for. */
final class StartupOptions {
    private static final Logger LOG = LoggerFactory.getLogger(StartupOptions.class);
    private static final Duration DEFAULT_RETENTION = Duration.ofDays(7);
    private static final Duration MAX_RETENTION = Duration.ofDays(31);

    static final Option<PubSubStartPosition.Mode> MODE =
            Option.choice(
                            "scan.startup.mode",
                            PubSubStartPosition.Mode.CONTINUE_FROM_SUBSCRIPTION,
                            "Where a job without state starts. earliest-retained, latest, timestamp and snapshot seek the subscription, for all its consumers.")
                    .setBy("startPosition");
    static final Option<Long> MILLIS =
            Option.createLongOption(
                            "scan.startup.timestamp-millis", "The publish time at which to start.")
                    .setBy("startPosition")
                    .mustBe(
                            "in milliseconds since 1970, and not in the future",
                            millis -> millis >= 0 && millis <= System.currentTimeMillis())
                    .mustBe(
                            "in milliseconds, but looks like seconds",
                            millis -> !PubSubSourceOptions.isLikelyEpochSeconds(millis));
    static final Option<String> SNAPSHOT =
            Option.text(
                            "scan.startup.snapshot",
                            "The full name of the snapshot at which to start, or its id in the subscription's project.")
                    .setBy("startPosition");

    static final List<Option<?>> ALL = List.of(MODE, MILLIS, SNAPSHOT);

    private StartupOptions() {}

    /**
     * Returns null for none. "Latest" is {@code builtMillis}, so that a second attempt at the start
     * skips no more than the first.
     */
    static @Nullable SeekRequest seek(
            Settings settings, SubscriptionDestination subscription, long builtMillis) {
        PubSubStartPosition.Mode mode = settings.require(MODE);
        goesWith(settings, MILLIS, PubSubStartPosition.Mode.TIMESTAMP);
        goesWith(settings, SNAPSHOT, PubSubStartPosition.Mode.SNAPSHOT);
        // A preview must leave the subscription as it is, and a hint cannot take a table's position
        // away.
        if (mode == PubSubStartPosition.Mode.CONTINUE_FROM_SUBSCRIPTION
                || settings.require(PubSubSourceOptions.PREVIEW)) {
            return null;
        }
        SeekRequest.Builder seek =
                SeekRequest.newBuilder().setSubscription(subscription.toString());
        if (mode == PubSubStartPosition.Mode.SNAPSHOT) {
            try {
                return seek.setSnapshot(
                                new Snapshot(subscription.getProject(), settings.require(SNAPSHOT))
                                        .toString())
                        .build();
            } catch (IllegalArgumentException e) {
                throw settings.invalid(SNAPSHOT, settings.require(SNAPSHOT), e.getMessage());
            }
        }
        long millis =
                mode == PubSubStartPosition.Mode.LATEST
                        ? builtMillis
                        : Objects.requireNonNullElse(settings.get(MILLIS), 0L);
        return seek.setTime(ProtoTimes.toProto(Instant.ofEpochMilli(millis))).build();
    }

    /**
     * Throws if the start position is a timestamp from before what is retained. Pub/Sub would
     * accept the seek, and replay only a part or nothing.
     *
     * @param found null if the subscription's settings are unknown
     * @param created whether the source has just created it, so that it retains nothing itself
     */
    static void checkRetained(
            Settings settings,
            SubscriptionDestination subscription,
            @Nullable Subscription found,
            boolean created,
            long nowMillis)
            throws IOException {
        if (!settings.has(MILLIS) || settings.require(PubSubSourceOptions.PREVIEW)) {
            return;
        }
        Instant start = Instant.ofEpochMilli(settings.require(MILLIS));
        Duration retention = found == null ? MAX_RETENTION : getRetention(found, created);
        if (start.isBefore(Instant.ofEpochMilli(nowMillis).minus(retention))) {
            throw new MissingResourceException(
                    String.format(
                            "%s is %s, but %s %s, so it cannot replay from then. Choose a later time or earliest-retained, or for later runs give its topic a message retention.",
                            settings.nameOf(MILLIS),
                            start,
                            subscription,
                            retention.isZero()
                                    ? "retains no acknowledged messages"
                                    : "retains messages for at most "
                                            + TimeUtils.formatWithHighestUnit(retention)));
        }
        if (found == null) {
            LOG.warn(
                    "Cannot read the retention of {}, so the replay from {} may be incomplete. To have that checked, grant pubsub.subscriptions.get.",
                    subscription,
                    start);
        }
    }

    private static Duration getRetention(Subscription subscription, boolean created) {
        Duration own =
                subscription.hasMessageRetentionDuration()
                        ? ProtoTimes.of(subscription.getMessageRetentionDuration())
                        : DEFAULT_RETENTION;
        return Comparators.max(
                ProtoTimes.of(subscription.getTopicMessageRetentionDuration()),
                subscription.getRetainAckedMessages() && !created ? own : Duration.ZERO);
    }

    private static void goesWith(
            Settings settings, Option<?> option, PubSubStartPosition.Mode mode) {
        checkArgument(
                settings.has(option) == (settings.require(MODE) == mode),
                "%s goes with %s = '%s', and only with that.",
                settings.nameOf(option),
                settings.nameOf(MODE),
                mode);
    }

    private static final class Snapshot extends PubSubResource {
        private static final long serialVersionUID = 1L;

        Snapshot(String project, String name) {
            super("snapshot", project, name);
        }
    }
}
