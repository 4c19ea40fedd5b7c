package io.github.flink.gcp.connector.cloudtasks.sink;

import static java.util.Objects.requireNonNull;

import com.google.cloud.tasks.v2.CloudTasksGrpc;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.GetQueueRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.ByteString;
import com.google.protobuf.Empty;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.send.BlockingCalls;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.ProtoUtils;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.apache.flink.util.TimeUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Confirms that the queue exists and remembers names for as long as the sink relies on. The least
 * role may not read a queue, so up to one hour the retention is assumed, and existence is probed
 * with a task that cannot be created.
 */
final class QueueCheck {
    private static final Logger LOG = LoggerFactory.getLogger(QueueCheck.class);

    /**
     * Only v2beta3 shows the retention. Its request is that of v2, and one field of the answer is
     * read.
     */
    private static final MethodDescriptor<GetQueueRequest, Empty> GET_QUEUE =
            CloudTasksGrpc.getGetQueueMethod().toBuilder(
                            CloudTasksGrpc.getGetQueueMethod().getRequestMarshaller(),
                            ProtoUtils.marshaller(Empty.getDefaultInstance()))
                    .setFullMethodName("google.cloud.tasks.v2beta3.CloudTasks/GetQueue")
                    .build();

    private static final int TOMBSTONE_TTL_FIELD = 9;

    private final Settings settings;
    private final QueueDestination queue;

    /** Whether the server is an emulator without GetQueue, which may accept any task. */
    private volatile boolean emulated;

    private QueueCheck(SinkDefinition<?> sink) {
        this.settings = sink.settings;
        this.queue = requireNonNull(sink.queues.fixed());
    }

    static void run(Connection connection, SinkDefinition<?> sink) throws IOException {
        new QueueCheck(sink).run(connection);
    }

    private void run(Connection connection) throws IOException {
        Empty answer =
                new BlockingCalls(connection, SinkOptions.limits(settings))
                        .call(
                                "reading " + queue,
                                GET_QUEUE,
                                new Routing("name", queue.toString()),
                                GetQueueRequest.newBuilder().setName(queue.toString()).build(),
                                this::judge);
        if (answer == null) {
            if (!emulated) {
                probeCreation(connection);
            }
            return;
        }
        List<ByteString> field =
                answer.getUnknownFields().getField(TOMBSTONE_TTL_FIELD).getLengthDelimitedList();
        Duration kept =
                field.isEmpty()
                        ? StagingOptions.USUAL_RETENTION
                        : ProtoTimes.of(com.google.protobuf.Duration.parseFrom(field.get(0)));
        Duration needed = settings.require(StagingOptions.NAME_RETENTION);
        if (kept.compareTo(needed) < 0) {
            throw new MissingResourceException(
                    String.format(
                            "%s remembers task names for %s, but %s is %s. Lower that, or raise the queue's tombstone_ttl.",
                            queue,
                            TimeUtils.formatWithHighestUnit(kept),
                            settings.nameOf(StagingOptions.NAME_RETENTION),
                            TimeUtils.formatWithHighestUnit(needed)));
        }
    }

    /**
     * Sends a task with an invalid id and no target, and fails if the error is about the queue
     * instead.
     */
    private void probeCreation(Connection connection) throws IOException {
        var unused =
                new BlockingCalls(connection, SinkOptions.limits(settings))
                        .deadline(settings.require(StagingOptions.REQUEST_TIMEOUT))
                        .call(
                                "checking " + queue,
                                CloudTasksGrpc.getCreateTaskMethod(),
                                new Routing("parent", queue.toString()),
                                CreateTaskRequest.newBuilder()
                                        .setParent(queue.toString())
                                        .setTask(
                                                Task.newBuilder()
                                                        .setName(queue + "/tasks/invalid id"))
                                        .build(),
                                this::classifyProbeStatus);
    }

    private Verdict classifyProbeStatus(Outcome outcome) {
        Verdict ofQueue = CreateTaskProtocol.classifyQueueError(settings, queue, outcome);
        if (ofQueue != null) {
            return ofQueue;
        }
        return outcome.code() == Status.Code.INVALID_ARGUMENT
                ? Verdict.ACCEPTED
                : Verdict.retryOr(
                        outcome,
                        outcome.asRefusal(
                                "create a task in " + queue,
                                "cloudtasks.tasks.create (roles/cloudtasks.enqueuer)"));
    }

    private Verdict judge(Outcome outcome) {
        emulated =
                outcome.code() == Status.Code.UNIMPLEMENTED
                        && settings.has(ConnectionOptions.EMULATOR_ENDPOINT);
        Verdict ofQueue = CreateTaskProtocol.classifyQueueError(settings, queue, outcome);
        if (ofQueue != null) {
            return ofQueue;
        }
        if (emulated || !StagingOptions.mustVerifyRetention(settings)) {
            LOG.info(
                    "Cannot read {}, so it is taken to remember names for {}. Status: {}",
                    queue,
                    TimeUtils.formatWithHighestUnit(
                            settings.require(StagingOptions.NAME_RETENTION)),
                    outcome);
            return Verdict.ACCEPTED;
        }
        return Verdict.retryOr(
                outcome,
                outcome.asFailure(
                        "read "
                                + queue
                                + " to confirm "
                                + settings.nameOf(StagingOptions.NAME_RETENTION)
                                + ", which is above one hour",
                        "cloudtasks.queues.get (roles/cloudtasks.viewer)"));
    }
}
