package io.github.flink.gcp.connector.pubsub.source.reader;

import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import java.io.IOException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Fails a job whose checkpoints do not come, as it would never acknowledge. On the task thread. */
final class CheckpointWatch {
    private static final Logger LOG = LoggerFactory.getLogger(CheckpointWatch.class);

    /**
     * Once checkpoints have come, only a gap far beyond any sane interval means that they stopped.
     */
    private static final Duration LONGEST_GAP = Duration.ofHours(1);

    private final Duration timeout;
    private final String option;
    private long waitingSince;
    private boolean checkpointing;
    private boolean warned;

    CheckpointWatch(Settings settings, long now) {
        this.timeout = settings.require(PubSubSourceOptions.FIRST_CHECKPOINT_TIMEOUT);
        this.option = settings.nameOf(PubSubSourceOptions.FIRST_CHECKPOINT_TIMEOUT);
        this.waitingSince = now;
    }

    void started() {
        checkpointing = true;
    }

    void completed(long now) {
        waitingSince = now;
    }

    void check(long now) throws IOException {
        Duration waited = Duration.ofNanos(now - waitingSince);
        if (checkpointing) {
            if (waited.compareTo(timeout.multipliedBy(2)) >= 0
                    && waited.compareTo(LONGEST_GAP) >= 0) {
                throw new IOException(problem(waited));
            }
        } else if (waited.compareTo(timeout) >= 0) {
            throw new IOException(problem(waited));
        } else if (!warned && waited.compareTo(timeout.dividedBy(10)) >= 0) {
            warned = true;
            LOG.warn("{} The job fails after {} s.", problem(waited), timeout.toSeconds());
        }
    }

    private String problem(Duration waited) {
        return String.format(
                "No checkpoint has completed for %d s, and the Pub/Sub source acknowledges messages"
                        + " only when one does. Set 'execution.checkpointing.interval', or raise %s"
                        + " if the interval is longer.",
                waited.toSeconds(), option);
    }
}
