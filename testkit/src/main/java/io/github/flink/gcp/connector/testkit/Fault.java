package io.github.flink.gcp.connector.testkit;

import com.google.rpc.RetryInfo;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import org.apache.flink.annotation.PublicEvolving;

/** Something that goes wrong with a call. {@link Faults} decides which calls it hits. */
@PublicEvolving
public final class Fault {
    enum Kind {
        REFUSE,
        LOSE_RESPONSE,
        IGNORE,
        STALL,
        DELAY
    }

    final Kind kind;
    final StatusRuntimeException error;
    final Duration delay;

    private Fault(Kind kind, StatusRuntimeException error, Duration delay) {
        this.kind = kind;
        this.error = error;
        this.delay = delay;
    }

    /** Answers with an error and applies nothing. */
    public static Fault refuse(Status status) {
        return new Fault(Kind.REFUSE, status.asRuntimeException(), Duration.ZERO);
    }

    /** Answers with an error whose {@code RetryInfo} asks for a delay, and applies nothing. */
    public static Fault refuse(Status.Code code, Duration retryDelay) {
        RetryInfo.Builder info = RetryInfo.newBuilder();
        info.getRetryDelayBuilder()
                .setSeconds(retryDelay.toSeconds())
                .setNanos(retryDelay.toNanosPart());
        return new Fault(
                Kind.REFUSE, Rpc.error(code, "Try again later", info.build()), Duration.ZERO);
    }

    /**
     * Answers with an error that carries this trailer, such as a routing cookie, and applies
     * nothing.
     */
    public static Fault refuse(Status status, String trailer, String value) {
        Metadata trailers = new Metadata();
        trailers.put(Metadata.Key.of(trailer, Metadata.ASCII_STRING_MARSHALLER), value);
        return new Fault(Kind.REFUSE, status.asRuntimeException(trailers), Duration.ZERO);
    }

    /** Applies the call, then answers with an error. */
    public static Fault loseResponse(Status status) {
        return new Fault(Kind.LOSE_RESPONSE, status.asRuntimeException(), Duration.ZERO);
    }

    /** Answers OK and applies nothing, as when Pub/Sub loses an acknowledgement. */
    public static Fault ignore() {
        return new Fault(Kind.IGNORE, Status.OK.asRuntimeException(), Duration.ZERO);
    }

    /** Does not read the request until the faults are cleared. */
    public static Fault stall() {
        return new Fault(Kind.STALL, Status.OK.asRuntimeException(), Duration.ZERO);
    }

    /** Reads the request only after this much real time. */
    public static Fault delay(Duration delay) {
        return new Fault(Kind.DELAY, Status.OK.asRuntimeException(), delay);
    }
}
