package io.github.flink.gcp.connector.cloudtasks.sink;

import static io.github.flink.gcp.connector.base.failure.BadRecordException.require;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.cloud.tasks.v2.AppEngineHttpRequest;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.escape.Escaper;
import com.google.common.net.PercentEscaper;
import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The rules by which Cloud Tasks refuses a task. Errors quote neither a URL nor a header's value,
 * which may hold secrets.
 */
@Internal
public final class TaskLimits {
    static final int MAX_STORED_BYTES = 1_048_569;

    private static final int MAX_URL_CHARACTERS = 2083;
    private static final int MAX_HEADER_BYTES = 80_000;
    private static final Duration LATEST_SCHEDULE = Duration.ofDays(30);
    private static final Duration SHORTEST_DEADLINE = Duration.ofSeconds(15);
    private static final Duration LONGEST_HTTP_DEADLINE = Duration.ofMinutes(30);
    private static final Duration LONGEST_APP_ENGINE_DEADLINE =
            Duration.ofHours(24).plusSeconds(15);
    private static final long FIRST_SECOND = Instant.parse("0001-01-01T00:00:00Z").getEpochSecond();

    private static final Escaper URL_ESCAPER = new PercentEscaper("-._~!$&'()*+,;=:@/?#[]%", false);
    private static final Pattern URL_START =
            Pattern.compile(
                    "https?://(?:[^/?#@\\s]*+@)?(?:[\\w.-]++|\\[[\\p{XDigit}:.]++\\])(?::\\d{1,5})?(?=[/?#]|\\z)");
    private static final CharMatcher CONTROL =
            CharMatcher.inRange('\0', '\u001f').or(CharMatcher.anyOf("\u007f\u0085\u2028\u2029"));
    private static final CharMatcher NOT_IN_HEADER_VALUE =
            CONTROL.and(CharMatcher.isNot('\t')).precomputed();
    private static final CharMatcher IN_HEADER_NAME =
            CharMatcher.inRange('!', '~')
                    .and(CharMatcher.noneOf("\"(),/:;<=>?@[\\]{}"))
                    .precomputed();

    private final Clock clock;
    private @Nullable String lastGoodUrl;

    TaskLimits(Clock clock) {
        this.clock = clock;
    }

    /**
     * Throws a {@link BadRecordException} unless the task fits with {@code reserve} bytes to spare.
     */
    void check(Task task, int reserve) {
        if (task.hasHttpRequest()) {
            check(task.getHttpRequest());
        } else {
            require(
                    task.hasAppEngineHttpRequest(),
                    "the task has neither an HTTP nor an App Engine request");
            check(task.getAppEngineHttpRequest());
        }
        checkTimes(task);
        long size = (long) task.getSerializedSize() + reserve;
        if (size > MAX_STORED_BYTES) {
            throw tooLarge("the task", size, "bytes as stored", MAX_STORED_BYTES);
        }
    }

    /** Returns an upper estimate of what the service adds to a task when it stores it. */
    static int roomForDefaults(Task task) {
        HttpRequest http = task.getHttpRequest();
        if (!task.hasHttpRequest()) {
            return 512;
        }
        boolean defaultAudience =
                http.hasOidcToken() && http.getOidcToken().getAudience().isEmpty();
        return 128
                + (defaultAudience ? http.getUrlBytes().size() : 0)
                + (http.hasOauthToken() ? 64 : 0);
    }

    private void check(HttpRequest request) {
        if (!request.getUrl().equals(lastGoodUrl)) {
            checkUrl(request.getUrl());
            lastGoodUrl = request.getUrl();
        }
        checkTokenUrl(request);
        checkMethod(
                request.getHttpMethod(), request.getBody(), httpTakesBody(request.getHttpMethod()));
        checkHeaders(request.getHeadersMap());
        require(
                !request.hasOidcToken()
                        || request.getOidcToken().getServiceAccountEmail().contains("@"),
                "its OIDC token names no service account");
        require(
                !request.hasOauthToken()
                        || request.getOauthToken().getServiceAccountEmail().contains("@"),
                "its OAuth token names no service account");
    }

    private static void check(AppEngineHttpRequest request) {
        checkRelativeUri(request.getRelativeUri());
        checkMethod(
                request.getHttpMethod(),
                request.getBody(),
                appEngineTakesBody(request.getHttpMethod()));
        checkHeaders(request.getHeadersMap());
    }

    public static void checkTokenUrl(HttpRequest request) {
        require(
                !request.getUrl().startsWith("http:")
                        || !(request.hasOidcToken() || request.hasOauthToken()),
                "a task with a token needs an https:// URL");
    }

    public static boolean httpTakesBody(HttpMethod method) {
        return appEngineTakesBody(method) || method == HttpMethod.PATCH;
    }

    public static boolean appEngineTakesBody(HttpMethod method) {
        return method == HttpMethod.POST
                || method == HttpMethod.PUT
                || method == HttpMethod.HTTP_METHOD_UNSPECIFIED;
    }

    private static void checkMethod(HttpMethod method, ByteString body, boolean takesBody) {
        require(method != HttpMethod.UNRECOGNIZED, "its HTTP method is unknown");
        if (!takesBody && !body.isEmpty()) {
            throw new BadRecordException(
                    "it has a body, which its target does not take with " + method);
        }
    }

    public static void checkUrl(String url) {
        checkCharacters("the URL", url);
        require(
                URL_START.matcher(url).lookingAt(),
                "the URL must start with http:// or https:// and a host name in ASCII");
    }

    public static void checkRelativeUri(String uri) {
        checkCharacters("the relative URI", uri);
        require(uri.isEmpty() || uri.startsWith("/"), "the relative URI must start with /");
        require(uri.indexOf(' ') < 0, "the relative URI has a space; write it as %20");
    }

    private static void checkCharacters(String what, String url) {
        int length = url.length() > MAX_URL_CHARACTERS ? url.length() : escape(url).length();
        if (length > MAX_URL_CHARACTERS) {
            throw tooLarge(what, length, "characters when encoded", MAX_URL_CHARACTERS);
        }
        if (CONTROL.matchesAnyOf(url)) {
            throw new BadRecordException(what + " has a line break or another control character");
        }
    }

    private static String escape(String url) {
        require(UTF_8.newEncoder().canEncode(url), "the URL is not valid Unicode");
        return URL_ESCAPER.escape(url);
    }

    public static void checkHeaders(Map<String, String> headers) {
        long bytes = 0;
        for (Map.Entry<String, String> header : headers.entrySet()) {
            String name = header.getKey();
            require(
                    !name.isEmpty() && IN_HEADER_NAME.matchesAllOf(name),
                    "a header's name is empty or has a character that HTTP does not allow there");
            if (NOT_IN_HEADER_VALUE.matchesAnyOf(header.getValue())) {
                throw new BadRecordException(
                        "header '"
                                + Ascii.truncate(name, 100, "...")
                                + "' has a line break or another control character");
            }
            bytes += name.length() + header.getValue().getBytes(UTF_8).length + ": \r\n".length();
        }
        if (bytes >= MAX_HEADER_BYTES) {
            throw tooLarge("the header section", bytes, "bytes", MAX_HEADER_BYTES - 1);
        }
    }

    private void checkTimes(Task task) {
        if (task.hasScheduleTime()) {
            Timestamp time = task.getScheduleTime();
            require(
                    time.getSeconds() >= FIRST_SECOND && isFraction(time.getNanos()),
                    "its schedule time is not a valid timestamp");
            require(
                    time.getSeconds() < clock.instant().plus(LATEST_SCHEDULE).getEpochSecond(),
                    "its schedule time is more than 30 days ahead");
        }
        if (task.hasDispatchDeadline()) {
            com.google.protobuf.Duration deadline = task.getDispatchDeadline();
            require(
                    deadline.getSeconds() >= 0 && isFraction(deadline.getNanos()),
                    "its dispatch deadline is not a valid duration");
            checkDispatchDeadline(ProtoTimes.of(deadline), task.getMessageTypeCase());
        }
    }

    private static boolean isFraction(int nanos) {
        return nanos >= 0 && nanos < 1_000_000_000;
    }

    public static void checkDispatchDeadline(Duration deadline, Task.MessageTypeCase target) {
        boolean http = target == Task.MessageTypeCase.HTTP_REQUEST;
        if (deadline.compareTo(SHORTEST_DEADLINE) < 0
                || deadline.compareTo(http ? LONGEST_HTTP_DEADLINE : LONGEST_APP_ENGINE_DEADLINE)
                        > 0) {
            throw new BadRecordException(
                    "the dispatch deadline must be from 15 s to "
                            + (http ? "30 min" : "24 h 15 s")
                            + " for this target");
        }
    }

    private static BadRecordException tooLarge(String what, long size, String unit, int limit) {
        return BadRecordException.tooLarge(what, size, unit, "Cloud Tasks", limit);
    }
}
