package io.github.flink.gcp.connector.bigquery.rest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.api.client.http.ByteArrayContent;
import com.google.api.client.http.GenericUrl;
import com.google.api.client.http.HttpRequest;
import com.google.api.client.http.HttpRequestFactory;
import com.google.api.client.http.HttpResponse;
import com.google.api.client.http.javanet.NetHttpTransport;
import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.net.UrlEscapers;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.bigquery.BigQueryOptions;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.ConnectionSettings;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.send.BlockingCalls;
import io.github.flink.gcp.connector.transport.send.SendLimits;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * JSON calls to BigQuery's REST API, with the connection's credentials and the engine's retries.
 */
@Internal
public final class RestClient {
    private static final int TIMEOUT_MILLIS = 20_000;

    private final Connection connection;
    private final Settings settings;
    private final SendLimits limits;
    private final @Nullable String origin;
    private final HttpRequestFactory requests = new NetHttpTransport().createRequestFactory();

    public RestClient(Connection connection, Settings settings, SendLimits limits) {
        this.connection = connection;
        this.settings = settings;
        this.limits = limits;
        if (settings.has(ConnectionOptions.EMULATOR_ENDPOINT)) {
            String emulator = settings.get(BigQueryOptions.EMULATOR_REST_ENDPOINT);
            this.origin = emulator == null ? null : "http://" + emulator;
        } else {
            this.origin =
                    "https://"
                            + Objects.toString(
                                    settings.get(BigQueryOptions.REST_ENDPOINT),
                                    ConnectionSettings.defaultEndpoint("bigquery"));
        }
    }

    /** Returns false for an emulator whose REST endpoint was not given. */
    public boolean isAvailable() {
        return origin != null;
    }

    /** How a call ended, with its JSON if it succeeded. */
    record Answer(Outcome outcome, JsonObject json) {

        boolean is(Status.Code code) {
            return outcome.code() == code;
        }

        JsonObject orThrow(String action, String permission) throws IOException {
            if (outcome.isOk()) {
                return json;
            }
            throw outcome.asRefusal(action, permission);
        }
    }

    /**
     * One request below {@code /bigquery/v2/projects}. Segments and parameters are escaped here.
     */
    final class Call {
        private final String method;
        private final StringBuilder target = new StringBuilder("/bigquery/v2/projects");
        private @Nullable JsonObject body;
        private @Nullable String etag;

        Call(String method, String... segments) {
            this.method = method;
            Arrays.stream(segments)
                    .forEach(segment ->
                            target.append('/')
                                    .append(UrlEscapers.urlPathSegmentEscaper().escape(segment)));
            target.append("?prettyPrint=false");
        }

        Call parameter(String name, String value) {
            if (!value.isEmpty()) {
                target.append('&').append(name).append('=').append(URLEncoder.encode(value, UTF_8));
            }
            return this;
        }

        Call body(JsonObject json) {
            body = json;
            return this;
        }

        Call ifMatch(String tag) {
            etag = tag;
            return this;
        }

        /** Returns the first answer that is not transient. */
        Answer run(String activity) throws IOException {
            return repeat(activity, this::attempt);
        }

        /** Blocks for one attempt. */
        Answer attempt() {
            URI uri = URI.create(origin + target);
            Map<String, List<String>> authorization;
            try {
                authorization = connection.authorize(uri);
            } catch (IOException e) {
                return failed(
                        Status.UNAUTHENTICATED.withDescription("Cannot get a token").withCause(e));
            }
            try {
                HttpResponse response = request(uri, authorization).execute();
                try (InputStream content = response.getContent()) {
                    return read(
                            response.getStatusCode(),
                            content == null ? "" : new String(content.readAllBytes(), UTF_8));
                }
            } catch (IOException e) {
                return failed(Status.UNAVAILABLE.withDescription(origin).withCause(e));
            }
        }

        private HttpRequest request(URI uri, Map<String, List<String>> authorization)
                throws IOException {
            // The JDK's HttpURLConnection has no PATCH.
            boolean patch = method.equals("PATCH");
            HttpRequest request =
                    requests.buildRequest(
                            patch ? "POST" : method,
                            new GenericUrl(uri, true),
                            body == null
                                    ? null
                                    : new ByteArrayContent(
                                            "application/json; charset=UTF-8",
                                            body.toString().getBytes(UTF_8)));
            request.getHeaders().putAll(authorization);
            request.getHeaders()
                    .setIfMatch(etag)
                    .set("X-HTTP-Method-Override", patch ? method : null);
            return request.setConnectTimeout(TIMEOUT_MILLIS)
                    .setReadTimeout(TIMEOUT_MILLIS)
                    .setNumberOfRetries(0)
                    .setFollowRedirects(false)
                    .setThrowExceptionOnExecuteError(false)
                    .setLoggingEnabled(false);
        }
    }

    /**
     * Makes attempts, off this thread so that it can be interrupted, until one is not transient.
     */
    Answer repeat(String activity, Supplier<Answer> attempt) throws IOException {
        if (origin == null) {
            throw new MissingResourceException(
                    String.format(
                            "Cannot go on with %s: that takes the REST API, so set %s too.",
                            activity, settings.nameOf(BigQueryOptions.EMULATOR_REST_ENDPOINT)));
        }
        AtomicReference<@Nullable Answer> last = new AtomicReference<>();
        new BlockingCalls(connection, limits)
                .run(
                        activity,
                        reply -> connection.offload(() -> reply.accept(verdictOn(attempt, last))));
        return requireNonNull(last.get());
    }

    private static Verdict verdictOn(
            Supplier<Answer> attempt, AtomicReference<@Nullable Answer> last) {
        Answer answer;
        try {
            answer = attempt.get();
        } catch (RuntimeException e) {
            answer =
                    failed(Status.DATA_LOSS.withDescription("Cannot read the answer").withCause(e));
        }
        last.set(answer);
        return answer.outcome.isTransient() ? Verdict.retry(answer.outcome) : Verdict.ACCEPTED;
    }

    private static Answer failed(Status status) {
        return new Answer(Outcome.of(status), new JsonObject());
    }

    private static Answer read(int status, String text) {
        if (status / 100 == 2) {
            return new Answer(Outcome.OK, JsonParser.parseString(text).getAsJsonObject());
        }
        // A proxy's error page is no JSON, so the text is quoted as it is.
        String description =
                "HTTP "
                        + status
                        + " "
                        + Ascii.truncate(
                                CharMatcher.whitespace().collapseFrom(text, ' '), 1000, "...");
        return failed(codeOf(status, text).toStatus().withDescription(description));
    }

    private static Status.Code codeOf(int status, String text) {
        return switch (status) {
            case 401 -> Status.Code.UNAUTHENTICATED;
            case 403 ->
                    text.contains("rateLimitExceeded")
                            ? Status.Code.RESOURCE_EXHAUSTED
                            : Status.Code.PERMISSION_DENIED;
            case 404 -> Status.Code.NOT_FOUND;
            case 409 -> Status.Code.ALREADY_EXISTS;
            case 412 -> Status.Code.ABORTED;
            default ->
                    status == 408 || status == 429 || status >= 500
                            ? Status.Code.UNAVAILABLE
                            : Status.Code.INVALID_ARGUMENT;
        };
    }
}
