package io.github.flink.gcp.connector.testkit.cloudtasks;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.cloud.tasks.v2.AppEngineHttpRequest;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * Makes the HTTP calls of tasks, to one loopback server whatever their URLs say. It mints no
 * tokens.
 */
final class Dispatcher {
    private static final int MOST_CALLS_PER_QUEUE = 50;

    private final HttpClient http =
            HttpClient.newBuilder()
                    .version(HttpClient.Version.HTTP_1_1)
                    .proxy(HttpClient.Builder.NO_PROXY)
                    .build();
    private final String origin;

    Dispatcher(URI server) {
        String host = Objects.toString(server.getHost(), "");
        checkArgument(
                host.equals("localhost")
                        || (InetAddresses.isUriInetAddress(host)
                                && InetAddresses.forUriString(host).isLoopbackAddress()),
                "The fake dispatches only to a loopback address, and %s is none",
                server);
        origin = server.getScheme() + "://" + server.getRawAuthority();
    }

    void dispatchDue(FakeQueue queue) {
        for (Task task : queue.takeDue(MOST_CALLS_PER_QUEUE)) {
            var unused =
                    CompletableFuture.completedFuture(task)
                            .thenCompose(due ->
                                    http.sendAsync(
                                            request(due), HttpResponse.BodyHandlers.discarding()))
                            .whenComplete((response, failure) ->
                                    queue.dispatched(
                                            task, response == null ? 0 : response.statusCode()));
        }
    }

    private java.net.http.HttpRequest request(Task task) {
        HttpRequest plain = task.getHttpRequest();
        AppEngineHttpRequest appEngine = task.getAppEngineHttpRequest();
        boolean isPlain = task.hasHttpRequest();
        String path =
                isPlain
                        ? plain.getUrl().replaceFirst("^https?://[^/?#]*", "")
                        : appEngine.getRelativeUri();
        var request =
                java.net.http.HttpRequest.newBuilder(URI.create(origin + StoredTasks.encoded(path)))
                        .timeout(Duration.ofSeconds(task.getDispatchDeadline().getSeconds()))
                        .method(
                                (isPlain ? plain.getHttpMethod() : appEngine.getHttpMethod())
                                        .name(),
                                java.net.http.HttpRequest.BodyPublishers.ofByteArray(
                                        StoredTasks.body(task).toByteArray()));
        (isPlain ? plain.getHeadersMap() : appEngine.getHeadersMap()).forEach(request::header);
        List<String> name = Splitter.on('/').splitToList(task.getName());
        String prefix = isPlain ? "X-CloudTasks-" : "X-AppEngine-";
        return request.header(prefix + "QueueName", name.get(5))
                .header(prefix + "TaskName", name.get(7))
                .header(prefix + "TaskRetryCount", Integer.toString(task.getDispatchCount()))
                .build();
    }
}
