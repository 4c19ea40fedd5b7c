package io.github.flink.gcp.connector.cloudtasks.table;

import io.github.flink.gcp.connector.base.table.MetadataColumn;
import java.net.URL;
import java.util.EnumSet;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;

/** What a table can write of a task, besides its body. Null leaves it to the table's options. */
@Internal
public enum TaskMetadata implements MetadataColumn {
    URL(DataTypes.STRING(), "The URL of an HTTP task."),
    RELATIVE_URI(DataTypes.STRING(), "The path and query of an App Engine task."),
    HTTP_METHOD(DataTypes.STRING(), "The method, in any letter case."),
    HEADERS(
            DataTypes.MAP(DataTypes.STRING(), DataTypes.STRING()),
            "Headers, which replace the table's of the same name. A null or a line break in one makes the row a bad record."),
    APP_ENGINE_SERVICE(DataTypes.STRING(), "The service to route to."),
    APP_ENGINE_VERSION(DataTypes.STRING(), "The version to route to."),
    APP_ENGINE_INSTANCE(DataTypes.STRING(), "The instance to route to."),
    SCHEDULE_TIME(
            DataTypes.TIMESTAMP_LTZ(6),
            "When the task runs, at most 30 days ahead. Null means at once."),
    TASK_ID(
            DataTypes.STRING(),
            "A key that names the task, so that the queue drops repeats. Null or empty fails the job."),
    QUEUE(DataTypes.STRING(), "The queue's id or full name. Null means the table's 'queue'.");

    @SuppressWarnings("ImmutableEnumChecker")
    private final DataType type;

    private final String description;

    TaskMetadata(DataType type, String description) {
        this.type = type;
        this.description = description;
    }

    static TaskMetadata[] of(TargetOptions.Target target) {
        EnumSet<TaskMetadata> foreign =
                target == TargetOptions.Target.HTTP
                        ? EnumSet.of(
                                RELATIVE_URI,
                                APP_ENGINE_SERVICE,
                                APP_ENGINE_VERSION,
                                APP_ENGINE_INSTANCE)
                        : EnumSet.of(URL);
        return EnumSet.complementOf(foreign).toArray(new TaskMetadata[0]);
    }

    @Override
    public DataType type() {
        return type;
    }

    @Override
    public String description() {
        return description;
    }
}
