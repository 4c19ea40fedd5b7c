package io.github.flink.gcp.connector.testkit.cloudtasks;

import com.google.cloud.tasks.v2.AppEngineHttpRequest;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.common.base.CharMatcher;
import com.google.common.base.Utf8;
import com.google.common.collect.Comparators;
import com.google.common.net.PercentEscaper;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.testkit.Rpc;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;

/** What the service checks of a task, and what it adds when it stores one. */
final class StoredTasks {
    private static final int MAX_BYTES = 1_048_569;
    private static final Pattern ID = Pattern.compile("[\\w-]{1,500}");
    private static final Pattern HEADER_NAME = Pattern.compile("[\\w!#$%&'*+.^`|~-]+");
    private static final Pattern RESERVED_HEADER =
            Pattern.compile("(?i)host|content-length|x-google-.*|x-appengine-.*");

    private StoredTasks() {}

    static Task store(String queue, Task requested, Instant now) {
        Task.Builder task = requested.toBuilder();
        String prefix = queue + "/tasks/";
        if (task.getName().isEmpty()) {
            task.setName(prefix + (ThreadLocalRandom.current().nextLong() >>> 1));
        }
        Rpc.require(
                task.getName().startsWith(prefix), "The task's name must start with %s", prefix);
        Rpc.require(
                ID.matcher(task.getName().substring(prefix.length())).matches(), "Invalid task id");
        Rpc.require(
                task.hasHttpRequest() || task.hasAppEngineHttpRequest(), "The task has no target");

        Instant scheduled = Rpc.instant(task.getScheduleTime());
        Rpc.require(
                !scheduled.isAfter(now.plus(Duration.ofDays(30))),
                "schedule_time must be at most 720h in the future");
        task.setScheduleTime(
                Rpc.timestamp(Comparators.max(scheduled, now).truncatedTo(ChronoUnit.MICROS)));
        task.setCreateTime(Rpc.timestamp(now.truncatedTo(ChronoUnit.SECONDS)));
        if (!task.hasDispatchDeadline()) {
            task.getDispatchDeadlineBuilder().setSeconds(600);
        }
        double deadline = seconds(task.getDispatchDeadline());
        Rpc.require(
                deadline >= 15 && deadline <= (task.hasHttpRequest() ? 1800 : 86_415),
                "dispatch_deadline is out of range");

        if (task.hasHttpRequest()) {
            complete(task.getHttpRequestBuilder());
        } else {
            complete(task.getAppEngineHttpRequestBuilder());
        }
        Task stored = task.build();
        Rpc.require(stored.getSerializedSize() <= MAX_BYTES, "Task size too large");
        return stored;
    }

    private static double seconds(com.google.protobuf.Duration time) {
        return time.getSeconds() + time.getNanos() / 1e9;
    }

    private static void complete(HttpRequest.Builder request) {
        Rpc.require(
                request.getUrl().matches("https?://[^/?#\\s]+([/?#].*)?"),
                "url must start with http:// or https://");
        requireLength(request.getUrl());
        Rpc.require(
                request.getUrl().startsWith("https:")
                        || !(request.hasOidcToken() || request.hasOauthToken()),
                "url must start with https:// for a request with an authorization header");
        request.setHttpMethod(
                method(
                        request.getHttpMethod(),
                        request.getBody(),
                        HttpMethod.POST,
                        HttpMethod.PUT,
                        HttpMethod.PATCH));
        Map<String, String> headers = headers(request.getHeadersMap());
        headers.put("User-Agent", "Google-Cloud-Tasks");
        request.clearHeaders().putAllHeaders(headers);
        if (request.hasOidcToken()) {
            Rpc.require(
                    request.getOidcToken().getServiceAccountEmail().contains("@"),
                    "service_account_email must be set");
            if (request.getOidcToken().getAudience().isEmpty()) {
                request.getOidcTokenBuilder().setAudience(request.getUrl());
            }
        } else if (request.hasOauthToken()) {
            Rpc.require(
                    request.getOauthToken().getServiceAccountEmail().contains("@"),
                    "service_account_email must be set");
            if (request.getOauthToken().getScope().isEmpty()) {
                request.getOauthTokenBuilder()
                        .setScope("https://www.googleapis.com/auth/cloud-platform");
            }
        }
    }

    private static void complete(AppEngineHttpRequest.Builder request) {
        Rpc.require(
                request.getRelativeUri().matches("(/\\S*)?"),
                "relative_uri must start with / and have no spaces");
        requireLength(request.getRelativeUri());
        request.setHttpMethod(
                method(
                        request.getHttpMethod(),
                        request.getBody(),
                        HttpMethod.POST,
                        HttpMethod.PUT));
        Map<String, String> headers = headers(request.getHeadersMap());
        if (!request.getBody().isEmpty()) {
            headers.putIfAbsent("Content-Type", "application/octet-stream");
        }
        request.clearHeaders().putAllHeaders(headers);
    }

    private static void requireLength(String url) {
        Rpc.require(encoded(url).length() <= 2083, "The URL is too long");
    }

    /** Percent-encodes what a URL cannot hold as it is. */
    static String encoded(String url) {
        return new PercentEscaper("-._~!$&'()*+,;=:@/?#[]%", false).escape(url);
    }

    private static HttpMethod method(HttpMethod given, ByteString body, HttpMethod... withBody) {
        Rpc.require(given != HttpMethod.UNRECOGNIZED, "Unknown http_method");
        HttpMethod method = given == HttpMethod.HTTP_METHOD_UNSPECIFIED ? HttpMethod.POST : given;
        Rpc.require(
                body.isEmpty() || List.of(withBody).contains(method),
                "A body is not allowed with %s",
                method);
        return method;
    }

    private static Map<String, String> headers(Map<String, String> given) {
        Map<String, String> kept = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        given.forEach((name, value) -> {
            Rpc.require(
                    HEADER_NAME.matcher(name).matches()
                            && CharMatcher.anyOf("\r\n\0").matchesNoneOf(value),
                    "Invalid header");
            if (!RESERVED_HEADER.matcher(name).matches()) {
                kept.put(name, value);
            }
        });
        Rpc.require(
                given.entrySet().stream()
                                .mapToLong(header -> Utf8.encodedLength(header.toString()))
                                .sum()
                        < 80 * 1024,
                "The headers are too large");
        return kept;
    }

    static ByteString body(Task task) {
        return task.hasHttpRequest()
                ? task.getHttpRequest().getBody()
                : task.getAppEngineHttpRequest().getBody();
    }

    /** Only the full view has the body. */
    static Task view(Task task, Task.View view) {
        Task.Builder shown =
                task.toBuilder().setView(view == Task.View.FULL ? view : Task.View.BASIC);
        if (view != Task.View.FULL && task.hasHttpRequest()) {
            shown.getHttpRequestBuilder().clearBody();
        } else if (view != Task.View.FULL) {
            shown.getAppEngineHttpRequestBuilder().clearBody();
        }
        return shown.build();
    }
}
