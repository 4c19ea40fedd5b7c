package io.github.flink.gcp.connector.transport.send;

import io.github.flink.gcp.connector.transport.Outcome;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.BitSet;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** What the answer to one attempt means for its batch. Never modified once it is handed out. */
@Internal
public final class Verdict {
    /** Every record has arrived. */
    public static final Verdict ACCEPTED = new Verdict(Kind.ACCEPTED, Outcome.OK, null);

    /** Every record had arrived before. */
    public static final Verdict DUPLICATE =
            new Verdict(Kind.ACCEPTED, Outcome.of(Status.ALREADY_EXISTS), null);

    enum Kind {
        ACCEPTED,
        RETRY,
        REJECTED,
        FAILED
    }

    final Kind kind;
    final Outcome outcome;
    final @Nullable IOException failure;
    long patienceNanos;
    long leastDelayNanos;

    /** The bad records by index, if the service named them. */
    Map<Integer, Outcome> culprits = Map.of();

    /** The records that the verdict is not about, since they have arrived. */
    @Nullable BitSet arrived;

    Protocol.@Nullable Route nextRoute;

    private Verdict(Kind kind, Outcome outcome, @Nullable IOException failure) {
        this.kind = kind;
        this.outcome = outcome;
        this.failure = failure;
    }

    /** Send the batch again, until the stall limit. */
    public static Verdict retry(Outcome outcome) {
        return new Verdict(Kind.RETRY, outcome, null);
    }

    /** Send the batch again, but end with {@code failure} once it has had this answer so long. */
    public static Verdict retryFor(Duration patience, Outcome outcome, IOException failure) {
        Verdict verdict = new Verdict(Kind.RETRY, outcome, failure);
        verdict.patienceNanos = patience.toNanos();
        return verdict;
    }

    /** Nothing was applied because some record is bad. The engine finds out which. */
    public static Verdict rejected(Outcome outcome) {
        return rejected(outcome, Map.of());
    }

    /**
     * Nothing was applied because of the records at these indexes. The engine sends the rest again.
     */
    public static Verdict rejected(Outcome outcome, Map<Integer, Outcome> culprits) {
        Verdict verdict = new Verdict(Kind.REJECTED, outcome, null);
        verdict.culprits = culprits;
        return verdict;
    }

    /** Neither a record's fault nor transient. The engine stops. */
    public static Verdict failed(Outcome outcome, IOException failure) {
        return new Verdict(Kind.FAILED, outcome, failure);
    }

    /** Send the batch again if the outcome is transient, and otherwise stop with this failure. */
    public static Verdict retryOr(Outcome outcome, IOException failure) {
        return outcome.isTransient() ? retry(outcome) : failed(outcome, failure);
    }

    /** Returns this verdict for part of a batch: the records at these indexes have arrived. */
    public Verdict except(BitSet indexes) {
        Verdict verdict = copy();
        verdict.arrived = indexes.isEmpty() ? null : indexes;
        return verdict;
    }

    /** Returns this verdict with the sender of the records' later attempts. */
    public Verdict via(Protocol.Route route) {
        Verdict verdict = copy();
        verdict.nextRoute = route;
        return verdict;
    }

    /** Returns this verdict with a floor under the delay of its retry. */
    public Verdict notBefore(Duration delay) {
        Verdict verdict = copy();
        verdict.leastDelayNanos = delay.toNanos();
        return verdict;
    }

    public boolean isRetry() {
        return kind == Kind.RETRY;
    }

    private Verdict copy() {
        Verdict copy = new Verdict(kind, outcome, failure);
        copy.patienceNanos = patienceNanos;
        copy.leastDelayNanos = leastDelayNanos;
        copy.culprits = culprits;
        copy.arrived = arrived;
        copy.nextRoute = nextRoute;
        return copy;
    }
}
