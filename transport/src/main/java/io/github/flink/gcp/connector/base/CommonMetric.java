package io.github.flink.gcp.connector.base;

import org.apache.flink.annotation.Internal;

/** The metrics that several connectors have, beside those that Flink defines. */
@Internal
public enum CommonMetric implements Metric {
    OLDEST_UNANSWERED_MILLIS(
            "How long the oldest call has been failing or waiting. It grows during an outage."),
    IN_FLIGHT_BYTES("The heap of the records that are not yet accepted."),
    RECORDS_SKIPPED(
            "Records for which the serializer returned null. In the Pub/Sub source, messages that gave no record or preceded the start position."),
    ERRORS("In the group errorClass.CODE: attempts that ended with this gRPC status.");

    private final String meaning;

    CommonMetric(String meaning) {
        this.meaning = meaning;
    }

    @Override
    public String meaning() {
        return meaning;
    }
}
