package io.github.flink.gcp.connector.transport;

import static java.util.Objects.requireNonNull;

import com.google.common.escape.Escaper;
import com.google.common.net.PercentEscaper;
import io.grpc.Metadata;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The headers by which Google's front end finds the resource that a call is about. Immutable. */
@Internal
public final class Routing {
    private static final Metadata.Key<String> REQUEST_PARAMS = key("x-goog-request-params");
    private static final Metadata.Key<String> API_CLIENT = key("x-goog-api-client");
    private static final String CLIENT = "gl-java/" + Runtime.version().feature();
    private static final Escaper ESCAPER = new PercentEscaper("._-~", false);

    private final Metadata headers;
    private final @Nullable String cookiePrefix;

    public Routing(String parameter, String resource) {
        this(new Metadata(), null);
        headers.put(REQUEST_PARAMS, parameter + "=" + ESCAPER.escape(resource));
        headers.put(API_CLIENT, CLIENT);
    }

    private Routing(Metadata headers, @Nullable String cookiePrefix) {
        this.headers = headers;
        this.cookiePrefix = cookiePrefix;
    }

    private static Metadata.Key<String> key(String name) {
        return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
    }

    /** Adds a routing parameter, unless its value is empty. */
    public Routing and(String parameter, String value) {
        return value.isEmpty()
                ? this
                : with(
                        REQUEST_PARAMS,
                        headers.get(REQUEST_PARAMS)
                                + "&"
                                + parameter
                                + "="
                                + ESCAPER.escape(value));
    }

    /** Sets a header of the service's own. */
    public Routing with(String name, String value) {
        return with(key(name), value);
    }

    private <V> Routing with(Metadata.Key<V> key, V value) {
        Metadata changed = newHeaders();
        changed.discardAll(key);
        changed.put(key, value);
        return new Routing(changed, cookiePrefix);
    }

    /** Has later attempts send back the response headers and trailers whose names start so. */
    public Routing echoing(String prefix) {
        return new Routing(headers, prefix);
    }

    /** Returns the routing for the attempt after one that ended so. */
    public Routing after(Outcome attempt) {
        Routing next = this;
        for (String name : attempt.metadata().keys()) {
            if (cookiePrefix != null && name.startsWith(cookiePrefix)) {
                next =
                        name.endsWith(Metadata.BINARY_HEADER_SUFFIX)
                                ? next.echo(
                                        Metadata.Key.of(name, Metadata.BINARY_BYTE_MARSHALLER),
                                        attempt)
                                : next.echo(key(name), attempt);
            }
        }
        return next;
    }

    private <V> Routing echo(Metadata.Key<V> cookie, Outcome attempt) {
        return with(cookie, requireNonNull(attempt.metadata().get(cookie)));
    }

    /** Returns headers for one call, which gRPC then owns. */
    Metadata newHeaders() {
        Metadata copy = new Metadata();
        copy.merge(headers);
        return copy;
    }
}
