package io.github.flink.gcp.connector.cloudtasks.table;

import static java.util.Objects.requireNonNull;

import com.google.cloud.tasks.v2.AppEngineRouting;
import com.google.cloud.tasks.v2.HttpMethod;
import io.github.flink.gcp.connector.base.table.MapColumn;
import io.github.flink.gcp.connector.cloudtasks.sink.TaskIdExtractor;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.TaskField;
import java.io.Serializable;
import java.time.Instant;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Reads the metadata columns of a row. Each reader gives null where the table lacks its column. */
final class TaskColumns implements Serializable {
    private static final long serialVersionUID = 1L;

    private final EnumMap<TaskMetadata, Integer> positions = new EnumMap<>(TaskMetadata.class);

    private final int physicalColumnCount;

    TaskColumns(int physicalColumns, List<TaskMetadata> metadata) {
        this.physicalColumnCount = physicalColumns;
        metadata.forEach(column -> positions.put(column, physicalColumns + positions.size()));
    }

    boolean hasPhysicalColumns() {
        return physicalColumnCount > 0;
    }

    boolean has(TaskMetadata column) {
        return positions.containsKey(column);
    }

    int position(TaskMetadata column) {
        return requireNonNull(positions.get(column));
    }

    private boolean isNull(RowData row, TaskMetadata column) {
        return !has(column) || row.isNullAt(position(column));
    }

    private @Nullable String text(RowData row, TaskMetadata column) {
        return isNull(row, column) ? null : row.getString(position(column)).toString();
    }

    final class Text implements TaskField<RowData, String>, TaskIdExtractor<RowData> {
        private static final long serialVersionUID = 1L;
        private final TaskMetadata column;

        Text(TaskMetadata column) {
            this.column = column;
        }

        @Override
        public @Nullable String extract(RowData row) {
            return text(row, column);
        }

        @Override
        public @Nullable String extractTaskId(RowData row) {
            return extract(row);
        }
    }

    final class Method implements TaskField<RowData, HttpMethod> {
        private static final long serialVersionUID = 1L;

        @Override
        public @Nullable HttpMethod extract(RowData row) {
            String name = text(row, TaskMetadata.HTTP_METHOD);
            return name == null ? null : TargetOptions.parseMethod(name);
        }
    }

    final class Headers implements TaskField<RowData, Map<String, String>> {
        private static final long serialVersionUID = 1L;

        @Override
        public @Nullable Map<String, String> extract(RowData row) {
            return has(TaskMetadata.HEADERS)
                    ? MapColumn.read(row, position(TaskMetadata.HEADERS))
                    : null;
        }
    }

    final class ScheduleTime implements TaskField<RowData, Instant> {
        private static final long serialVersionUID = 1L;

        @Override
        public @Nullable Instant extract(RowData row) {
            return isNull(row, TaskMetadata.SCHEDULE_TIME)
                    ? null
                    : row.getTimestamp(position(TaskMetadata.SCHEDULE_TIME), 6).toInstant();
        }
    }

    final class Route implements TaskField<RowData, AppEngineRouting> {
        private static final long serialVersionUID = 1L;

        @Override
        public AppEngineRouting extract(RowData row) {
            return routing(
                    text(row, TaskMetadata.APP_ENGINE_SERVICE),
                    text(row, TaskMetadata.APP_ENGINE_VERSION),
                    text(row, TaskMetadata.APP_ENGINE_INSTANCE));
        }
    }

    static AppEngineRouting routing(
            @Nullable String service, @Nullable String version, @Nullable String instance) {
        return AppEngineRouting.newBuilder()
                .setService(Objects.toString(service, "").strip())
                .setVersion(Objects.toString(version, "").strip())
                .setInstance(Objects.toString(instance, "").strip())
                .build();
    }
}
