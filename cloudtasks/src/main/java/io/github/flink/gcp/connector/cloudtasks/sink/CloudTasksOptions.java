package io.github.flink.gcp.connector.cloudtasks.sink;

import com.google.common.collect.ImmutableList;
import io.github.flink.gcp.connector.base.ConnectorVersion;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.ResourcePath;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.send.SendLimits;
import io.github.flink.gcp.connector.transport.send.Throttle;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.TaskInfo;
import org.jspecify.annotations.Nullable;

/** The options of the Cloud Tasks sink under either guarantee. */
@Internal
public final class CloudTasksOptions {
    public static final String CONNECTOR = "cloud-tasks";

    public static final Option<String> LOCATION =
            Option.text("location", "The region of queues that are given by id.")
                    .cleanedBy(QueueDestination::location);

    public static final Option<String> QUEUE =
            Option.text(
                            "queue",
                            "The queue's id or full name. With a queue metadata column, the queue of rows where that is null.")
                    .setBy("queue");

    static final Option<CloudTasksDeliveryGuarantee> GUARANTEE =
            Option.choice(
                            "sink.delivery-guarantee",
                            CloudTasksDeliveryGuarantee.AT_LEAST_ONCE,
                            "at-least-once, or exactly-once to create tasks when their checkpoint has completed.")
                    .setBy("deliveryGuarantee");

    static final Option<Integer> MAX_RATE =
            Option.number(
                            "sink.max-tasks-per-second",
                            "A cap on the creations of the whole sink. Above 500 it is approached by 50% every 5 minutes.")
                    .setBy("maxTasksPerSecond")
                    .positive();

    static final Option<String> TASK_ID_PREFIX =
            Option.text(
                            "sink.task-id-prefix",
                            "Text that is hashed with each task id, so that sinks which share a queue can use the same ids.")
                    .setBy("taskIdPrefix");

    public static final List<Option<?>> ALL =
            ImmutableList.<Option<?>>builder()
                    .add(LOCATION, QUEUE, GUARANTEE, TASK_ID_PREFIX, MAX_RATE)
                    .addAll(StagingOptions.ALL)
                    .build();

    /** What may differ when a job is restored from a compiled plan. */
    public static final List<Option<?>> CHANGEABLE =
            ImmutableList.<Option<?>>builder().add(MAX_RATE).addAll(StagingOptions.ALL).build();

    private CloudTasksOptions() {}

    /** Returns the fixed queue, or null if there is none. */
    public static @Nullable QueueDestination queue(Settings settings) {
        String queue = settings.get(QUEUE);
        if (queue == null) {
            return null;
        }
        if (!ResourcePath.isFullName(queue) && !settings.has(LOCATION)) {
            throw settings.invalid(
                    QUEUE,
                    queue,
                    "set " + settings.nameOf(LOCATION) + " too, or give the full name");
        }
        return ConnectionOptions.resource(
                settings,
                QUEUE,
                queue,
                (project, name) -> QueueDestination.of(project, settings.get(LOCATION), name));
    }

    static Connection connect(Settings settings) throws IOException {
        ConnectorVersion.logOnce("flink-connector-gcp-cloudtasks");
        return new Connection(ConnectionOptions.resolve(settings, "cloudtasks"));
    }

    static SendLimits limits(Settings settings, TaskInfo task) {
        return SinkOptions.limits(settings).pace(pace(settings, task, Throttle.SMOOTH));
    }

    /** Returns this subtask's part of the cap, or null if there is no cap. */
    static @Nullable Pace pace(Settings settings, TaskInfo task, Duration burst) {
        Integer cap = settings.get(MAX_RATE);
        return cap == null ? null : new Pace(cap, task.getNumberOfParallelSubtasks(), burst);
    }
}
