package io.github.flink.gcp.connector.cloudtasks.sink;

import com.google.cloud.tasks.v2.CloudTasksGrpc;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.protobuf.Empty;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.send.Protocol;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.github.flink.gcp.connector.transport.wire.WireMethods;
import io.github.flink.gcp.connector.transport.wire.WireRequest;
import io.grpc.CallOptions;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The CreateTask call, and what its answers mean. */
final class CreateTaskProtocol implements Protocol<QueueDestination> {

    private static final MethodDescriptor<WireRequest, Empty> CREATE =
            WireMethods.statusOnly(CloudTasksGrpc.getCreateTaskMethod());

    private final Connection connection;
    private final Duration timeout;
    private final Settings settings;
    private final boolean named;

    CreateTaskProtocol(Connection connection, SinkDefinition<?> sink) {
        this.connection = connection;
        this.settings = sink.settings;
        this.timeout = sink.settings.require(StagingOptions.REQUEST_TIMEOUT);
        this.named = sink.taskIds != null || sink.isStaged();
    }

    @Override
    public String activity(QueueDestination queue) {
        return "creating tasks in " + queue;
    }

    @Override
    public Route route(QueueDestination queue) {
        return route(queue, () -> null);
    }

    /**
     * Asks {@code veto} before each attempt, and takes a verdict from it in place of the call. The
     * deadline is fixed first, so that no pause after the asking can prolong the attempt.
     */
    Route route(QueueDestination queue, Supplier<@Nullable Verdict> veto) {
        Routing routing = new Routing("parent", queue.toString());
        byte[] header =
                CreateTaskRequest.newBuilder().setParent(queue.toString()).build().toByteArray();
        return (task, count, reply) -> {
            CallOptions options = connection.within(timeout);
            Verdict instead = veto.get();
            if (instead != null) {
                reply.accept(instead);
                return;
            }
            connection.call(
                    CREATE,
                    routing,
                    options,
                    new WireRequest(header, task),
                    (outcome, created) -> reply.accept(judge(queue, outcome)));
        };
    }

    private Verdict judge(QueueDestination queue, Outcome outcome) {
        Status.Code code = outcome.code();
        if (outcome.isOk()) {
            return Verdict.ACCEPTED;
        }
        if (code == Status.Code.ALREADY_EXISTS && named) {
            return Verdict.DUPLICATE;
        }
        if (outcome.isTransient()) {
            return Verdict.retry(outcome);
        }
        Verdict ofQueue = classifyQueueError(settings, queue, outcome);
        if (ofQueue != null) {
            return ofQueue;
        }
        // A complaint about the call's deadline would hit every task alike.
        if (code == Status.Code.INVALID_ARGUMENT
                && !outcome.description().contains("deadline cannot be more")) {
            return Verdict.rejected(outcome);
        }
        return Verdict.failed(
                outcome,
                outcome.asFailure(
                        "create a task in " + queue,
                        "cloudtasks.tasks.create (roles/cloudtasks.enqueuer), iam.serviceAccounts.actAs on the account of a token, and appengine.applications.get for App Engine"));
    }

    /** Returns null unless {@code outcome} says that the queue or its location does not exist. */
    static @Nullable Verdict classifyQueueError(
            Settings settings, QueueDestination queue, Outcome outcome) {
        Status.Code code = outcome.code();
        if (code == Status.Code.NOT_FOUND) {
            // A queue that is new, or has been idle for a month, is not found for minutes.
            return Verdict.retryFor(
                    settings.require(SinkOptions.STALL_TIMEOUT), outcome, missing(queue, outcome));
        }
        if (code == Status.Code.FAILED_PRECONDITION
                && outcome.description().contains("does not exist")) {
            return Verdict.failed(outcome, missing(queue, outcome));
        }
        if (code == Status.Code.INVALID_ARGUMENT
                && outcome.description().contains("not a valid location")) {
            return Verdict.failed(
                    outcome,
                    new MissingResourceException(
                            String.format(
                                    "Cannot create tasks in %s: '%s' is no region of Cloud Tasks. Status: %s",
                                    queue, queue.getLocation(), outcome)));
        }
        return null;
    }

    private static IOException missing(QueueDestination queue, Outcome outcome) {
        return new MissingResourceException(
                "Cannot create tasks in "
                        + queue
                        + ": the queue, or the service account of a task's token, does not exist. The sink never creates a queue. Status: "
                        + outcome,
                outcome.asException());
    }
}
