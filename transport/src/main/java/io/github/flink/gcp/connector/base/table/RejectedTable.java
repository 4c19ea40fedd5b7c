package io.github.flink.gcp.connector.base.table;

import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;

/** Fails the planning of any statement that uses it. See {@link SecretOptions}. */
record RejectedTable(String message) {
    private ValidationException createException() {
        return new ValidationException(message);
    }

    DynamicTableSink asSink() {
        return new DynamicTableSink() {
            @Override
            public ChangelogMode getChangelogMode(ChangelogMode requested) {
                throw createException();
            }

            @Override
            public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
                throw createException();
            }

            @Override
            public DynamicTableSink copy() {
                throw createException();
            }

            @Override
            public String asSummaryString() {
                throw createException();
            }
        };
    }

    DynamicTableSource asSource() {
        return new ScanTableSource() {
            @Override
            public ChangelogMode getChangelogMode() {
                throw createException();
            }

            @Override
            public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
                throw createException();
            }

            @Override
            public DynamicTableSource copy() {
                throw createException();
            }

            @Override
            public String asSummaryString() {
                throw createException();
            }
        };
    }
}
