package io.github.flink.gcp.connector.base.table;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.sink.DestinationResolver;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Takes each row's destination from a metadata column, parsing each name once. */
@Internal
public abstract class DestinationColumn<D> implements DestinationResolver<RowData, D> {
    private static final long serialVersionUID = 1L;

    private final int column;
    private final @Nullable D fallback;
    private transient @Nullable Cache<String, D> parsed;

    /** {@code fallback} serves rows where the column is null. */
    protected DestinationColumn(int column, @Nullable D fallback) {
        this.column = column;
        this.fallback = fallback;
    }

    /** Returns the destination of this name, or throws a {@link BadRecordException}. */
    protected abstract D parse(String name);

    @Override
    public final D resolve(RowData row, SinkWriter.Context context) {
        if (row.isNullAt(column)) {
            if (fallback == null) {
                throw new BadRecordException(
                        "its destination is null, and the table has no default");
            }
            return fallback;
        }
        if (parsed == null) {
            parsed = CacheBuilder.newBuilder().concurrencyLevel(1).maximumSize(10_000).build();
        }
        return parsed.asMap().computeIfAbsent(row.getString(column).toString(), this::parse);
    }
}
