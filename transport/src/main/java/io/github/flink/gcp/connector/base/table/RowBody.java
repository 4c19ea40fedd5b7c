package io.github.flink.gcp.connector.base.table;

import static java.util.Objects.requireNonNull;

import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.jspecify.annotations.Nullable;

/** Gives a format the physical columns of a row that has metadata columns behind them. */
@Internal
public final class RowBody implements SerializationSchema<RowData> {
    private static final long serialVersionUID = 1L;

    private final SerializationSchema<RowData> format;
    private final int columns;
    private transient @Nullable ProjectedRowData physical;

    public RowBody(SerializationSchema<RowData> format, int columns) {
        this.format = format;
        this.columns = columns;
    }

    @Override
    public void open(InitializationContext context) throws Exception {
        format.open(context);
        physical = ProjectedRowData.from(IntStream.range(0, columns).toArray());
    }

    @Override
    public byte[] serialize(RowData row) {
        byte[] body =
                format.serialize(
                        row.getArity() == columns ? row : requireNonNull(physical).replaceRow(row));
        // The raw format returns null for a NULL column, which to a sink means to skip the row.
        return body == null ? new byte[0] : body;
    }
}
