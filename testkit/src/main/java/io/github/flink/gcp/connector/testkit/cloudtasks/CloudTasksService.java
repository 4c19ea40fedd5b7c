package io.github.flink.gcp.connector.testkit.cloudtasks;

import com.google.cloud.tasks.v2.CloudTasksGrpc;
import com.google.cloud.tasks.v2.CreateQueueRequest;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.DeleteTaskRequest;
import com.google.cloud.tasks.v2.GetQueueRequest;
import com.google.cloud.tasks.v2.GetTaskRequest;
import com.google.cloud.tasks.v2.ListTasksRequest;
import com.google.cloud.tasks.v2.ListTasksResponse;
import com.google.cloud.tasks.v2.Queue;
import com.google.cloud.tasks.v2.Task;
import com.google.common.collect.Lists;
import com.google.protobuf.Empty;
import com.google.protobuf.UnknownFieldSet;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Deadline;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The calls of Cloud Tasks that the fake has. */
final class CloudTasksService extends CloudTasksGrpc.CloudTasksImplBase {
    private static final String V2BETA3 = "google.cloud.tasks.v2beta3.CloudTasks";
    private static final int V2BETA3_TOMBSTONE_TTL = 9;

    private final FakeCloudTasks fake;

    CloudTasksService(FakeCloudTasks fake) {
        this.fake = fake;
    }

    private static <R> void answer(
            StreamObserver<R> caller, String parameter, String resource, Supplier<R> work) {
        Rpc.answer(
                caller,
                () -> {
                    Rpc.requireRouting(parameter, resource);
                    Deadline deadline = io.grpc.Context.current().getDeadline();
                    Rpc.require(
                            deadline == null
                                    || deadline.timeRemaining(TimeUnit.MILLISECONDS) <= 30_000,
                            "The deadline cannot be more than 30s in the future.");
                    return work.get();
                });
    }

    @Override
    public void createTask(CreateTaskRequest request, StreamObserver<Task> caller) {
        answer(
                caller,
                "parent",
                request.getParent(),
                () ->
                        StoredTasks.view(
                                fake.queue(request.getParent()).create(request.getTask()),
                                request.getResponseView()));
    }

    @Override
    public void getTask(GetTaskRequest request, StreamObserver<Task> caller) {
        String name = request.getName();
        answer(
                caller,
                "name",
                name,
                () -> StoredTasks.view(queueOf(name).task(name), request.getResponseView()));
    }

    @Override
    public void deleteTask(DeleteTaskRequest request, StreamObserver<Empty> caller) {
        String name = request.getName();
        answer(
                caller,
                "name",
                name,
                () -> {
                    queueOf(name).finish(queueOf(name).task(name).getName());
                    return Empty.getDefaultInstance();
                });
    }

    private FakeQueue queueOf(String task) {
        return fake.queue(task.replaceFirst("/tasks/[^/]*$", ""));
    }

    @Override
    public void listTasks(ListTasksRequest request, StreamObserver<ListTasksResponse> caller) {
        answer(
                caller,
                "parent",
                request.getParent(),
                () ->
                        ListTasksResponse.newBuilder()
                                .addAllTasks(
                                        Lists.transform(
                                                fake.queue(request.getParent()).pending(),
                                                task ->
                                                        StoredTasks.view(
                                                                task, request.getResponseView())))
                                .build());
    }

    @Override
    public void createQueue(CreateQueueRequest request, StreamObserver<Queue> caller) {
        answer(
                caller,
                "parent",
                request.getParent(),
                () -> describe(fake.createQueue(request.getQueue().getName())));
    }

    @Override
    public void getQueue(GetQueueRequest request, StreamObserver<Queue> caller) {
        answer(caller, "name", request.getName(), () -> describe(fake.queue(request.getName())));
    }

    private static Queue describe(FakeQueue queue) {
        return Queue.newBuilder().setName(queue.name).setState(Queue.State.RUNNING).build();
    }

    /** Of v2beta3 there is GetQueue alone, with the name and the tombstone TTL, which v2 lacks. */
    ServerServiceDefinition bindV2beta3() {
        MethodDescriptor<GetQueueRequest, Queue> getQueue =
                CloudTasksGrpc.getGetQueueMethod().toBuilder()
                        .setFullMethodName(V2BETA3 + "/GetQueue")
                        .build();
        return ServerServiceDefinition.builder(V2BETA3)
                .addMethod(
                        getQueue,
                        ServerCalls.asyncUnaryCall((request, caller) ->
                                answer(
                                        caller,
                                        "name",
                                        request.getName(),
                                        () -> withTtl(fake.queue(request.getName())))))
                .build();
    }

    private static Queue withTtl(FakeQueue queue) {
        Duration ttl = queue.tombstoneTtl();
        UnknownFieldSet.Builder more = UnknownFieldSet.newBuilder();
        if (ttl != null) {
            more.mergeLengthDelimitedField(
                    V2BETA3_TOMBSTONE_TTL,
                    com.google.protobuf.Duration.newBuilder()
                            .setSeconds(ttl.toSeconds())
                            .build()
                            .toByteString());
        }
        return Queue.newBuilder().setName(queue.name).setUnknownFields(more.build()).build();
    }
}
