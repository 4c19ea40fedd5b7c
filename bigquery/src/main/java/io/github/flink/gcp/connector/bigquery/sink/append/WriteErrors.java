package io.github.flink.gcp.connector.bigquery.sink.append;

import com.google.cloud.bigquery.storage.v1.AppendRowsResponse;
import com.google.cloud.bigquery.storage.v1.RowError;
import com.google.cloud.bigquery.storage.v1.StorageError;
import com.google.cloud.bigquery.storage.v1.StorageError.StorageErrorCode;
import com.google.common.primitives.Ints;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/** What the errors of the Storage Write API mean. */
@Internal
public final class WriteErrors {
    public static final String PERMISSION =
            "bigquery.tables.updateData (roles/bigquery.dataEditor)";

    /**
     * A table that was just created, or dropped and created again, is denied or not found for a
     * while.
     */
    static final Duration NEW_TABLE_PATIENCE = Duration.ofMinutes(2);

    /** A connection can outlive its token, and the next gets a new one. */
    private static final Duration TOKEN_PATIENCE = Duration.ofSeconds(5);

    private WriteErrors() {}

    static StorageErrorCode codeOf(Outcome outcome) {
        return outcome.detail(StorageError.getDefaultInstance())
                .orElse(StorageError.getDefaultInstance())
                .getCode();
    }

    /** A missing table looks like a missing permission. */
    public static boolean mayBeMissing(Outcome outcome) {
        return outcome.code() == Status.Code.PERMISSION_DENIED
                || outcome.code() == Status.Code.NOT_FOUND;
    }

    /** Judges an error that is no row's fault. */
    public static Verdict judge(Object resource, Outcome outcome) {
        StorageErrorCode code = codeOf(outcome);
        // Every column that we send was seen in the table, so the mismatch is the service's lag.
        if (outcome.isTransient()
                || code == StorageErrorCode.KMS_SERVICE_ERROR
                || code == StorageErrorCode.SCHEMA_MISMATCH_EXTRA_FIELDS) {
            return Verdict.retry(outcome);
        }
        if (mayBeMissing(outcome) && code != StorageErrorCode.STREAM_NOT_FOUND) {
            return Verdict.retryFor(
                    NEW_TABLE_PATIENCE, outcome, missingOrDenied(resource, outcome));
        }
        IOException failure = outcome.asFailure("write to " + resource, PERMISSION);
        return outcome.code() == Status.Code.UNAUTHENTICATED
                ? Verdict.retryFor(TOKEN_PATIENCE, outcome, failure)
                : Verdict.failed(outcome, failure);
    }

    private static IOException missingOrDenied(Object resource, Outcome outcome) {
        return new IOException(
                "Cannot write to "
                        + resource
                        + ". Either the table does not exist, or "
                        + PERMISSION
                        + " is missing. Status: "
                        + outcome,
                outcome.asException());
    }

    static Verdict judge(Append append, AppendRowsResponse response) {
        if (!response.hasError() && response.getRowErrorsCount() == 0) {
            return Verdict.ACCEPTED;
        }
        if (response.getRowErrorsCount() == 0) {
            return judge(append.format.table, Outcome.of(response.getError()));
        }
        Map<Integer, Outcome> rows = new HashMap<>();
        for (RowError error : response.getRowErrorsList()) {
            rows.put(
                    Ints.saturatedCast(error.getIndex()),
                    Outcome.of(Status.INVALID_ARGUMENT.withDescription(error.getMessage())));
        }
        return Verdict.rejected(Outcome.of(Status.INVALID_ARGUMENT), rows);
    }
}
