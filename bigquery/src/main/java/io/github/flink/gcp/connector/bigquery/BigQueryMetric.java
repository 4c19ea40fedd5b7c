package io.github.flink.gcp.connector.bigquery;

import io.github.flink.gcp.connector.base.Metric;
import org.apache.flink.annotation.Internal;

/** The metrics of the BigQuery sink. */
@Internal
public enum BigQueryMetric implements Metric {
    IN_FLIGHT_ROWS("Rows that are not yet accepted."),
    BUSY_CONNECTIONS("Write connections with unanswered appends."),
    EXPIRED_STREAMS_SKIPPED("Streams given up under sink.skip-expired-streams.");

    private final String meaning;

    BigQueryMetric(String meaning) {
        this.meaning = meaning;
    }

    @Override
    public String meaning() {
        return meaning;
    }
}
