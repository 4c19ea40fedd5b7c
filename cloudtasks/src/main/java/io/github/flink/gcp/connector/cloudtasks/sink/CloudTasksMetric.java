package io.github.flink.gcp.connector.cloudtasks.sink;

import io.github.flink.gcp.connector.base.Metric;
import org.apache.flink.annotation.Internal;

/**
 * The metrics of the Cloud Tasks sink. Under exactly-once, those about calls are the committer's.
 */
@Internal
public enum CloudTasksMetric implements Metric {
    IN_FLIGHT_TASKS("Tasks that are not yet accepted."),
    TASKS_DEDUPLICATED("Creations refused because the name was taken."),
    STAGED_TASKS("Tasks that the writer holds for the next barrier."),
    STAGED_BYTES("Their size."),
    STAGED_REPLAY_BUDGET_MILLIS(
            "What is left of the window for the running commit; the whole window between commits."),
    EXPIRED_ENVELOPES_FAILED("Tasks past their window, under the policy fail."),
    EXPIRED_ENVELOPES_ASSUMED_COMMITTED("The same under assume-committed."),
    EXPIRED_ENVELOPE_CREATES_AUTHORIZED("The same under create-anyway."),
    EXPIRED_ENVELOPES_DROPPED("The same under drop."),
    REFUSED_TASKS_DROPPED("Staged tasks given up under sink.staged.drop-refused-tasks.");

    private final String meaning;

    CloudTasksMetric(String meaning) {
        this.meaning = meaning;
    }

    @Override
    public String meaning() {
        return meaning;
    }
}
