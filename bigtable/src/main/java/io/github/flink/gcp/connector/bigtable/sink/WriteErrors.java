package io.github.flink.gcp.connector.bigtable.sink;

import io.github.flink.gcp.connector.bigtable.TableDestination;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.grpc.Status;

/** What the error of a write means, whichever call made it. Thread-safe. */
final class WriteErrors {
    /** In the order in which they decide for a batch that has several. */
    enum Kind {
        FATAL,
        MISSING,
        TRANSIENT,
        BAD_RECORD
    }

    private WriteErrors() {}

    static Kind kindOf(Outcome outcome) {
        // The second is how Google's emulator reports a missing family.
        if (outcome.code() == Status.Code.NOT_FOUND
                || outcome.description().contains("unknown family")) {
            return Kind.MISSING;
        }
        if (outcome.isTransient()) {
            return Kind.TRANSIENT;
        }
        return outcome.code() == Status.Code.INVALID_ARGUMENT ? Kind.BAD_RECORD : Kind.FATAL;
    }

    static Verdict fatal(TableDestination table, Outcome outcome, String permission) {
        return Verdict.failed(
                outcome,
                outcome.asFailure("write to " + table, permission + " (roles/bigtable.user)"));
    }
}
