package io.github.flink.gcp.connector.base.table;

import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.source.Scan;
import io.github.flink.gcp.connector.base.source.ScanSource;
import io.github.flink.gcp.connector.base.source.SourceOptions;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;

/** A table that is read. */
@Internal
public abstract class TableSource extends ConnectorTable<DynamicTableSource>
        implements ScanTableSource {
    protected DataType producedType;

    protected TableSource(String connector, Settings settings, DataType physicalType) {
        super(connector, settings);
        this.producedType = physicalType;
    }

    protected final ScanRuntimeProvider provider(Scan<RowData, ?> scan, ScanContext context) {
        return SourceProvider.of(
                new ScanSource<>(scan, context.<RowData>createTypeInformation(producedType)),
                settings.get(SourceOptions.PARALLELISM));
    }

    @Override
    public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
    }
}
