package io.github.flink.gcp.connector.bigtable.table;

import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.bigtable.source.rows.RowLookup;
import io.github.flink.gcp.connector.bigtable.source.rows.RowScan;
import java.io.IOException;
import java.io.Serializable;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;
import org.jspecify.annotations.Nullable;

/** A {@link RowLookup} behind Flink's two kinds of lookup function, which generated code calls. */
@Internal
public final class Lookups implements Serializable {
    private static final long serialVersionUID = 1L;

    private final RowScan<RowData> scan;
    private final JoinKeys keys;
    private final int maxRetries;

    private transient @Nullable RowLookup<RowData> rows;

    Lookups(RowScan<RowData> scan, JoinKeys keys, int maxRetries) {
        this.scan = scan;
        this.keys = keys;
        this.maxRetries = maxRetries;
    }

    private void open(FunctionContext context) throws IOException {

        rows = new RowLookup<>(scan, maxRetries, context.getMetricGroup());
    }

    private Collection<RowData> await(RowData key) throws IOException {
        byte[][] values = keys.encode(key);
        Collection<RowData> found = requireNonNull(rows).await(keys.rowKey(values));
        return keys.comparesCells() ? keys.matching(values, found) : found;
    }

    private CompletableFuture<Collection<RowData>> read(RowData key) {
        byte[][] values = keys.encode(key);
        CompletableFuture<Collection<RowData>> found =
                requireNonNull(rows).read(keys.rowKey(values));
        return keys.comparesCells() ? found.thenApply(all -> keys.matching(values, all)) : found;
    }

    private void close() {
        if (rows != null) {
            rows.close();
        }
    }

    /** One key at a time. */
    @Internal
    public static final class Sync extends LookupFunction {
        private static final long serialVersionUID = 1L;

        private final Lookups lookups;

        Sync(Lookups lookups) {
            this.lookups = lookups;
        }

        @Override
        public void open(FunctionContext context) throws IOException {
            lookups.open(context);
        }

        @Override
        public Collection<RowData> lookup(RowData key) throws IOException {
            return lookups.await(key);
        }

        @Override
        public void close() {
            lookups.close();
        }
    }

    /** Many keys at a time. */
    @Internal
    public static final class Async extends AsyncLookupFunction {
        private static final long serialVersionUID = 1L;

        private final Lookups lookups;

        Async(Lookups lookups) {
            this.lookups = lookups;
        }

        @Override
        public void open(FunctionContext context) throws IOException {
            lookups.open(context);
        }

        @Override
        public CompletableFuture<Collection<RowData>> asyncLookup(RowData key) {
            return lookups.read(key);
        }

        @Override
        public void close() {
            lookups.close();
        }
    }
}
