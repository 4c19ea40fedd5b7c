package io.github.flink.gcp.connector.transport;

import com.google.api.client.http.HttpResponseException;
import com.google.auth.Retryable;
import com.google.common.base.Throwables;
import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.rpc.ErrorInfo;
import com.google.rpc.RetryInfo;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.protobuf.ProtoUtils;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.ConnectException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLException;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** How a call ended: its status, and what the transport can tell from it for any service. */
@Internal
public final class Outcome {
    public static final Outcome OK = new Outcome(Status.OK, new Metadata());

    private static final Metadata.Key<com.google.rpc.Status> DETAILS =
            Metadata.Key.of(
                    "grpc-status-details-bin",
                    ProtoUtils.metadataMarshaller(com.google.rpc.Status.getDefaultInstance()));
    private static final Set<Status.Code> TRANSIENT =
            EnumSet.of(
                    Status.Code.UNAVAILABLE,
                    Status.Code.ABORTED,
                    Status.Code.UNKNOWN,
                    Status.Code.CANCELLED,
                    Status.Code.DEADLINE_EXCEEDED,
                    Status.Code.INTERNAL,
                    Status.Code.RESOURCE_EXHAUSTED);
    private static final Set<Status.Code> MISTAKES =
            EnumSet.of(
                    Status.Code.NOT_FOUND,
                    Status.Code.INVALID_ARGUMENT,
                    Status.Code.PERMISSION_DENIED);
    private static final Pattern CONNECTION_LOSS =
            Pattern.compile(
                    "rst.stream|goaway|(channel|connection|network) (closed|reset)|io exception|keepalive|end-of-stream|unexpected eos|http/2",
                    Pattern.CASE_INSENSITIVE);

    private static final Pattern NEVER_SENT =
            Pattern.compile(
                    "REFUSED_STREAM|closed unsent stream|Unable to resolve host|Credentials failed");

    /** The auth library gives some HTTP statuses only in its messages. */
    private static final Pattern QUOTED_HTTP_STATUS = Pattern.compile("(?i)error code (\\d{3})\\b");

    private final Status status;
    private final Metadata trailers;

    public Outcome(Status status, Metadata trailers) {
        this.status = status;
        this.trailers = trailers;
    }

    /** Returns the end of a call with its response headers, if any, below its trailers. */
    static Outcome of(Status status, @Nullable Metadata headers, Metadata trailers) {
        if (headers != null) {
            headers.merge(trailers);
        }
        return new Outcome(status, headers == null ? trailers : headers);
    }

    public static Outcome of(Status status) {
        return new Outcome(status, new Metadata());
    }

    /** Returns the outcome of a status that came inside a response. */
    public static Outcome of(com.google.rpc.Status status) {
        if (status.getCode() == Status.Code.OK.value()) {
            return OK;
        }
        Metadata trailers = new Metadata();
        trailers.put(DETAILS, status);
        return new Outcome(
                Status.fromCodeValue(status.getCode()).withDescription(status.getMessage()),
                trailers);
    }

    Metadata metadata() {
        return trailers;
    }

    public Status.Code code() {
        return status.getCode();
    }

    public boolean isOk() {
        return status.isOk();
    }

    public String description() {
        return Objects.toString(status.getDescription(), "");
    }

    /** Returns whether the same call may succeed later. It may also have been applied. */
    public boolean isTransient() {
        return TRANSIENT.contains(code()) || isTokenOutage() || retryDelay().isPresent();
    }

    /** Returns whether the service asks for less load. */
    public boolean isPushback() {
        return code() == Status.Code.RESOURCE_EXHAUSTED || code() == Status.Code.DEADLINE_EXCEEDED;
    }

    /** Returns whether the call was cut off, so that responses on their way may be lost. */
    public boolean isConnectionLoss() {
        return status.getCause() != null || CONNECTION_LOSS.matcher(description()).find();
    }

    /**
     * Returns whether the server cannot have seen the call, so that even an increment may be sent
     * again.
     */
    public boolean wasNeverSent() {
        Throwable cause = status.getCause();
        return isTokenOutage()
                || (code() == Status.Code.UNAVAILABLE
                        && (cause instanceof ConnectException
                                || NEVER_SENT.matcher(description()).find()));
    }

    /** gRPC reports most outages of a token endpoint as UNAUTHENTICATED, like a refusal. */
    private boolean isTokenOutage() {
        Throwable cause = status.getCause();
        if (code() != Status.Code.UNAUTHENTICATED || cause == null) {
            return false;
        }
        return Throwables.getCausalChain(cause).stream().anyMatch(Outcome::isOutage);
    }

    private static boolean isOutage(Throwable error) {
        if (error instanceof HttpResponseException response) {
            return isOutage(response.getStatusCode());
        }
        Matcher quoted = QUOTED_HTTP_STATUS.matcher(Objects.toString(error.getMessage(), ""));
        return (error instanceof Retryable retryable && retryable.isRetryable())
                || error instanceof SocketException
                || error instanceof UnknownHostException
                || error instanceof InterruptedIOException
                || error instanceof SSLException
                || (quoted.find() && isOutage(Integer.parseInt(quoted.group(1))));
    }

    private static boolean isOutage(int httpStatus) {
        return httpStatus == 408 || httpStatus == 429 || httpStatus >= 500;
    }

    /** Returns the delay that the service asked for through {@code RetryInfo}. */
    public Optional<Duration> retryDelay() {
        return detail(RetryInfo.getDefaultInstance())
                .map(RetryInfo::getRetryDelay)
                .map(delay -> Duration.ofSeconds(clamp(delay.getSeconds()), delay.getNanos()));
    }

    private static long clamp(long seconds) {
        return Math.max(0, Math.min(seconds, TimeUnit.DAYS.toSeconds(1)));
    }

    /** Returns the status detail of this type. Details that do not parse count as absent. */
    public <T extends Message> Optional<T> detail(T type) {
        try {
            com.google.rpc.Status details = trailers.get(DETAILS);
            for (Any detail : details == null ? List.<Any>of() : details.getDetailsList()) {
                if (detail.isSameTypeAs(type)) {
                    return Optional.of(detail.unpackSameTypeAs(type));
                }
            }
            return Optional.empty();
        } catch (InvalidProtocolBufferException | IllegalArgumentException unparseable) {
            return Optional.empty();
        }
    }

    /** Returns "Cannot {@code action}" with this status, and the permission if that was lacking. */
    public IOException asFailure(String action, String permission) {
        String advice =
                code() == Status.Code.PERMISSION_DENIED ? " It needs " + permission + "." : "";
        return new IOException(
                "Cannot " + action + "." + advice + " Status: " + this, asException());
    }

    /**
     * As {@link #asFailure}, marked as beyond a restart's help if the request itself is at fault.
     */
    public IOException asRefusal(String action, String permission) {
        IOException failure = asFailure(action, permission);
        return MISTAKES.contains(code())
                ? new MissingResourceException(String.valueOf(failure.getMessage()), asException())
                : failure;
    }

    public StatusException asException() {
        return status.asException(trailers);
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder(code().name());
        if (!description().isEmpty()) {
            text.append(": ").append(description());
        }
        Throwable cause = status.getCause();
        if (cause != null) {
            text.append(" (").append(Throwables.getRootCause(cause).getMessage()).append(')');
        }
        ErrorInfo info = detail(ErrorInfo.getDefaultInstance()).orElse(null);
        if (info != null) {
            text.append(
                    String.format(
                            " [reason=%s, domain=%s, metadata=%s]",
                            info.getReason(), info.getDomain(), info.getMetadataMap()));
        }
        return text.toString();
    }
}
