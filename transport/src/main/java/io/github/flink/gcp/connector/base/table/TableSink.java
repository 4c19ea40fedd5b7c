package io.github.flink.gcp.connector.base.table;

import static com.google.common.base.Preconditions.checkArgument;

import io.github.flink.gcp.connector.base.failure.FailedElement;
import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreWriteTopology;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.sink.abilities.SupportsWritingMetadata;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.DataType;

/**
 * A table that is written. Its rows are the physical columns, then the metadata.
 *
 * @param <M> the kinds of metadata
 */
@Internal
public abstract class TableSink<M extends Enum<M> & MetadataColumn, F extends FailedElement>
        extends ConnectorTable<DynamicTableSink>
        implements DynamicTableSink, SupportsWritingMetadata {
    protected final DataType physicalType;
    private final boolean hasPrimaryKey;
    protected final FailureHandler<F> handler;

    private final M[] writable;
    private List<M> metadata = List.of();

    protected TableSink(
            String connector, Settings settings, DynamicTableFactory.Context table, M[] writable) {
        super(connector, settings);
        this.physicalType = table.getPhysicalRowDataType();
        this.hasPrimaryKey = !Upserts.primaryKey(table).isEmpty();
        this.writable = writable;
        this.handler =
                TableFailures.handler(connector, settings, table, MetadataColumn.list(writable));
    }

    /**
     * Throws an {@link IllegalArgumentException} if the options or columns contradict each other.
     */
    protected abstract Sink<RowData> sink(DynamicTableSink.Context context);

    protected final List<M> metadata() {
        return metadata;
    }

    protected final boolean has(M key) {
        return metadata.contains(key);
    }

    /** Returns -1 if the table does not write this metadata. */
    protected final int columnOf(M key) {
        return has(key) ? DataType.getFieldCount(physicalType) + metadata.indexOf(key) : -1;
    }

    /** Throws unless the option or the metadata of the same name says where rows go. */
    protected final void requireDestination(Option<?> fixed, M perRow) {
        checkArgument(
                settings.has(fixed) || has(perRow),
                "Writing to this table needs the option '%s' or a '%s' metadata column.",
                fixed.key(),
                Option.spell(perRow));
    }

    @Override
    public final Map<String, DataType> listWritableMetadata() {
        return MetadataColumn.list(writable);
    }

    @Override
    public final void applyWritableMetadata(List<String> keys, DataType consumedType) {
        metadata = MetadataColumn.select(writable[0].getDeclaringClass(), keys);
    }

    @Override
    public final SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
        return TableOptions.validating(() -> createProvider(sink(context)));
    }

    /** Returns whether the sink's own shuffle, if it has one, is by the primary key. */
    protected boolean isShuffledByPrimaryKey() {
        return hasPrimaryKey;
    }

    private SinkRuntimeProvider createProvider(Sink<RowData> sink) {
        Integer parallelism = settings.get(SinkOptions.PARALLELISM);
        return parallelism != null
                        && sink instanceof SupportsPreWriteTopology
                        && !isShuffledByPrimaryKey()
                ? new ShuffledSinkProvider(sink, parallelism)
                : SinkV2Provider.of(sink, parallelism);
    }
}
