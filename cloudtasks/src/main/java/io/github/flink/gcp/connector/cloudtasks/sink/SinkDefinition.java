package io.github.flink.gcp.connector.cloudtasks.sink;

import static com.google.common.base.Preconditions.checkArgument;

import io.github.flink.gcp.connector.base.failure.FailJob;
import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.DestinationResolver;
import io.github.flink.gcp.connector.base.sink.Destinations;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.CloudTasksSerializationSchema;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.Sink;
import org.jspecify.annotations.Nullable;

/** Everything that the builder or a table says about one sink. */
@Internal
public final class SinkDefinition<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    final Settings settings;
    final CloudTasksSerializationSchema<? super T> serializer;
    final Destinations<T, QueueDestination> queues;
    final @Nullable TaskIdExtractor<? super T> taskIds;
    final FailureHandler<? super FailedTask> handler;

    public SinkDefinition(
            Settings settings,
            CloudTasksSerializationSchema<? super T> serializer,
            @Nullable DestinationResolver<? super T, QueueDestination> resolver,
            @Nullable TaskIdExtractor<? super T> taskIds,
            FailureHandler<? super FailedTask> handler) {
        this.settings = settings;
        this.serializer = serializer;
        this.queues = new Destinations<>(CloudTasksOptions.queue(settings), resolver);
        this.taskIds = taskIds;
        this.handler = handler;
    }

    /** Returns the sink for the chosen guarantee, or throws if the settings do not allow it. */
    public Sink<T> toSink() {
        ConnectionOptions.validate(settings);
        checkArgument(
                taskIds != null || !settings.has(CloudTasksOptions.TASK_ID_PREFIX),
                "%s has no effect without task ids, from taskIdExtractor(...) or a 'task-id' metadata column.",
                settings.nameOf(CloudTasksOptions.TASK_ID_PREFIX));
        checkRegion();
        String guarantee = settings.nameOf(CloudTasksOptions.GUARANTEE);
        if (!isStaged()) {
            for (Option<?> option : StagingOptions.ALL) {
                checkArgument(
                        !settings.has(option),
                        "%s has no effect unless %s is exactly-once.",
                        settings.nameOf(option),
                        guarantee);
            }
            return new AtLeastOnceSink<>(this);
        }
        checkArgument(
                queues.fixed() != null,
                "%s is exactly-once, which needs one fixed queue, since it relies on how long that queue remembers names. Set %s instead of a queue per record.",
                guarantee,
                settings.nameOf(CloudTasksOptions.QUEUE));
        checkArgument(
                handler instanceof FailJob,
                "%s is exactly-once, which needs the default failure handler that fails the job: any other would leave a record without its task.",
                guarantee);
        StagingOptions.validate(settings);
        return new ExactlyOnceSink<>(this);
    }

    /** An emulator may have any location. */
    private void checkRegion() {
        QueueDestination queue = queues.fixed();
        if (queue != null && !settings.has(ConnectionOptions.EMULATOR_ENDPOINT)) {
            checkArgument(
                    queue.getLocation().matches("[a-z]+(-[a-z]+)+\\d+"),
                    "The location of %s is no region. Give one such as us-central1, which App Engine calls us-central.",
                    queue);
        }
    }

    boolean isStaged() {
        return settings.require(CloudTasksOptions.GUARANTEE)
                == CloudTasksDeliveryGuarantee.EXACTLY_ONCE;
    }
}
