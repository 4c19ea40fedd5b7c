package io.github.flink.gcp.connector.base.failure;

import com.google.common.base.Throwables;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.UnresolvedAddressException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import org.apache.flink.annotation.Internal;

/**
 * Finds the failures of a serializer or deserializer that prove nothing about the record: an {@link
 * Error}, or a failed network call, such as one to a schema registry. Formats wrap both.
 */
@Internal
public final class EnvironmentErrors {
    private static final List<Class<? extends Throwable>> TYPES =
            List.of(
                    Error.class,
                    InterruptedException.class,
                    InterruptedIOException.class,
                    TimeoutException.class,
                    SocketException.class,
                    UnknownHostException.class,
                    UnresolvedAddressException.class,
                    ClosedChannelException.class,
                    SSLException.class);

    /** Compared by simple name, since a job has its own, often relocated, copies of them. */
    private static final Set<String> CLIENT_EXCEPTION_NAMES =
            Set.of(
                    "StatusException",
                    "StatusRuntimeException",
                    "HttpResponseException",
                    "HttpTimeoutException",
                    "HttpConnectTimeoutException",
                    "NoHttpResponseException",
                    "ConnectionClosedException",
                    "SdkClientException");

    /** The JDK's HTTP clients report error statuses and truncated responses as IOException. */
    private static final List<String> HTTP_CLIENT_PACKAGES =
            List.of("sun.net.www.", "jdk.internal.net.http.");

    /** The code with which Confluent's schema registry reports an unknown schema id. */
    private static final String UNKNOWN_SCHEMA_SUFFIX = "error code: 40403";

    private EnvironmentErrors() {}

    /**
     * Throws if {@code error} has such a failure among its causes. The exception omits the outer
     * causes, whose messages may quote the record.
     *
     * @param action completes "Cannot", and holds none of the payload
     */
    public static void throwIfPresent(Throwable error, String action) throws IOException {
        for (Throwable cause : Throwables.getCausalChain(error)) {
            if (isEnvironmentError(cause)) {
                throw new IOException(
                        String.format(
                                "Cannot %s because of %s. The record is not at fault, so no failure policy applies.",
                                action, cause.getClass().getName()),
                        cause);
            }
        }
    }

    private static boolean isEnvironmentError(Throwable error) {
        String name = error.getClass().getSimpleName();
        if (name.equals("RestClientException")) {
            return !String.valueOf(error.getMessage()).endsWith(UNKNOWN_SCHEMA_SUFFIX);
        }
        return TYPES.stream().anyMatch(type -> type.isInstance(error))
                || CLIENT_EXCEPTION_NAMES.contains(name)
                || (error instanceof IOException && isThrownByHttpClient(error));
    }

    private static boolean isThrownByHttpClient(Throwable error) {
        return Stream.of(error.getStackTrace())
                .map(StackTraceElement::getClassName)
                .anyMatch(name -> HTTP_CLIENT_PACKAGES.stream().anyMatch(name::startsWith));
    }
}
