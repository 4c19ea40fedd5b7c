package io.github.flink.gcp.connector.cloudtasks.sink;

import com.google.common.collect.Comparators;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksStagedOptions.ExpiredEnvelopePolicy;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.OptionalLong;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides whether staged tasks may still be sent. That is safe while the queue would remember the
 * names of those that an earlier attempt created. Owned by the task thread.
 */
final class ReplayWindow {
    private static final Logger LOG = LoggerFactory.getLogger(ReplayWindow.class);

    private final Settings settings;
    private final Clock clock;
    private final Duration length;
    private final ExpiredEnvelopePolicy policy;
    private final OptionalLong restoredCheckpointId;
    private final Counter failedTasks;
    private final Counter overriddenTasks;
    private @Nullable Instant warnedOrigin;

    ReplayWindow(
            Settings settings,
            MetricGroup metrics,
            Clock clock,
            OptionalLong restoredCheckpointId) {
        this.settings = settings;
        this.clock = clock;
        this.length = StagingOptions.window(settings);
        this.policy = settings.require(StagingOptions.EXPIRED_POLICY);
        this.restoredCheckpointId = restoredCheckpointId;
        this.failedTasks = CloudTasksMetric.EXPIRED_ENVELOPES_FAILED.counter(metrics);
        this.overriddenTasks =
                policy == ExpiredEnvelopePolicy.FAIL
                        ? failedTasks
                        : metricOf(policy).counter(metrics);
    }

    /**
     * A policy that skips tasks applies only to the checkpoint that the settings name, so that one
     * left in place cannot decide a later incident.
     */
    private boolean isOverridden(StagedTasks staged) {
        Long checkpointId = settings.get(StagingOptions.EXPIRED_CHECKPOINT_ID);
        if (checkpointId == null) {
            return policy == ExpiredEnvelopePolicy.CREATE_ANYWAY;
        }
        return policy != ExpiredEnvelopePolicy.FAIL
                && staged.restored
                && restoredCheckpointId.equals(OptionalLong.of(checkpointId));
    }

    private static CloudTasksMetric metricOf(ExpiredEnvelopePolicy policy) {
        return switch (policy) {
            case ASSUME_COMMITTED -> CloudTasksMetric.EXPIRED_ENVELOPES_ASSUMED_COMMITTED;
            case CREATE_ANYWAY -> CloudTasksMetric.EXPIRED_ENVELOPE_CREATES_AUTHORIZED;
            case DROP -> CloudTasksMetric.EXPIRED_ENVELOPES_DROPPED;
            default -> CloudTasksMetric.EXPIRED_ENVELOPES_FAILED;
        };
    }

    /** New settings can shorten the window of restored tasks, and never lengthen it. */
    Instant deadline(StagedTasks staged) {
        return Comparators.min(staged.deadline, staged.origin.plus(length));
    }

    /** Returns whether to send these tasks at all, or throws. */
    boolean admitsAll(StagedTasks staged) throws IOException {
        return (policy == ExpiredEnvelopePolicy.CREATE_ANYWAY && isOverridden(staged))
                || admits(staged, staged.tasks.count);
    }

    /** Returns whether to make one attempt for one of these tasks, or throws. */
    boolean admitsAttempt(StagedTasks staged) throws IOException {
        return admits(staged, 1);
    }

    private boolean admits(StagedTasks staged, int tasks) throws IOException {
        Instant now = clock.instant();
        if (now.isBefore(deadline(staged))) {
            return true;
        }
        if (!isOverridden(staged)) {
            failedTasks.inc(tasks);
            throw new IOException(
                    String.format(
                            "%s. Some may exist already, and the queue may have forgotten their names. Resume from the same checkpoint with %s set to %s, and with %s set to assume-committed if you know that they were created, as after a finished stop with a savepoint; create-anyway, which may repeat tasks; or drop, which may lose tasks.",
                            describe(staged, now),
                            settings.nameOf(StagingOptions.EXPIRED_CHECKPOINT_ID),
                            staged.restored && restoredCheckpointId.isPresent()
                                    ? restoredCheckpointId.getAsLong()
                                    : "its id",
                            settings.nameOf(StagingOptions.EXPIRED_POLICY)));
        }
        overriddenTasks.inc(tasks);
        if (!staged.origin.equals(warnedOrigin)) {
            warnedOrigin = staged.origin;
            LOG.warn(
                    "{}. Going on, since {} is {}.",
                    describe(staged, now),
                    settings.nameOf(StagingOptions.EXPIRED_POLICY),
                    policy);
        }
        return policy == ExpiredEnvelopePolicy.CREATE_ANYWAY;
    }

    private String describe(StagedTasks staged, Instant now) {
        return String.format(
                "The tasks staged for %s at %s have passed their deadline of %s, as it is now %s",
                staged.queue, staged.origin, deadline(staged), now);
    }
}
