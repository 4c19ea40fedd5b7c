package io.github.flink.gcp.connector.cloudtasks.table;

import static com.google.common.base.Preconditions.checkArgument;

import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.table.DestinationColumn;
import io.github.flink.gcp.connector.base.table.RowBody;
import io.github.flink.gcp.connector.base.table.TableSink;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksOptions;
import io.github.flink.gcp.connector.cloudtasks.sink.FailedTask;
import io.github.flink.gcp.connector.cloudtasks.sink.QueueDestination;
import io.github.flink.gcp.connector.cloudtasks.sink.SinkDefinition;
import java.util.Map;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.DataType;
import org.jspecify.annotations.Nullable;

/** A table over queues. Its rows are the format's columns, then the metadata. */
final class CloudTasksTableSink extends TableSink<TaskMetadata, FailedTask> {
    private static final Map<String, String> CONTENT_TYPES =
            Map.of(
                    FormUrlEncodedFactory.IDENTIFIER,
                    "application/x-www-form-urlencoded",
                    "json",
                    "application/json");

    private final @Nullable EncodingFormat<SerializationSchema<RowData>> format;
    private final String formatName;

    CloudTasksTableSink(
            Settings settings,
            DynamicTableFactory.Context table,
            @Nullable EncodingFormat<SerializationSchema<RowData>> format,
            String formatName) {
        super(
                CloudTasksOptions.CONNECTOR,
                settings,
                table,
                TaskMetadata.of(settings.require(TargetOptions.TYPE)));
        this.format = format;
        this.formatName = formatName;
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        return ChangelogMode.insertOnly();
    }

    @Override
    protected Sink<RowData> sink(Context context) {
        int physical = DataType.getFieldCount(physicalType);
        TaskColumns columns = new TaskColumns(physical, metadata());
        checkArgument(
                format != null || physical == 0,
                "The table needs the option 'format', to make a task's body from its columns.");
        requireDestination(CloudTasksOptions.QUEUE, TaskMetadata.QUEUE);
        RowBody body =
                format == null
                        ? null
                        : new RowBody(format.createRuntimeEncoder(context, physicalType), physical);
        String contentType = CONTENT_TYPES.get(formatName);
        return new SinkDefinition<RowData>(
                        settings,
                        new TableSchemas(
                                        settings,
                                        columns,
                                        body,
                                        contentType == null
                                                ? Map.of()
                                                : Map.of("Content-Type", contentType))
                                .create(),
                        columns.has(TaskMetadata.QUEUE)
                                ? new Queues(columns.position(TaskMetadata.QUEUE), settings)
                                : null,
                        columns.has(TaskMetadata.TASK_ID)
                                ? columns.new Text(TaskMetadata.TASK_ID)
                                : null,
                        handler)
                .toSink();
    }

    private static final class Queues extends DestinationColumn<QueueDestination> {
        private static final long serialVersionUID = 1L;
        private final @Nullable String project;
        private final @Nullable String location;

        Queues(int column, Settings settings) {
            super(column, CloudTasksOptions.queue(settings));
            QueueDestination fixed = CloudTasksOptions.queue(settings);
            this.project =
                    fixed == null || settings.has(ConnectionOptions.PROJECT)
                            ? settings.get(ConnectionOptions.PROJECT)
                            : fixed.getProject();
            this.location =
                    fixed == null || settings.has(CloudTasksOptions.LOCATION)
                            ? settings.get(CloudTasksOptions.LOCATION)
                            : fixed.getLocation();
        }

        @Override
        protected QueueDestination parse(String name) {
            return QueueDestination.of(project, location, name);
        }
    }
}
