package io.github.flink.gcp.connector.bigtable.source.rows;

import com.google.bigtable.v2.BigtableGrpc;
import com.google.bigtable.v2.ReadRowsRequest;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.source.SplitCall;
import io.github.flink.gcp.connector.bigtable.Address;
import io.github.flink.gcp.connector.bigtable.source.KeyRange;
import io.github.flink.gcp.connector.bigtable.source.KeyRanges;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.wire.WireMethods;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.io.InputStream;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** The ReadRows call of one split, which resumes past the last key. */
final class RangeCall<T> implements SplitCall<T, RangeSplit, ReadRowsRequest, RangeCall.Response> {
    private static final MethodDescriptor<ReadRowsRequest, Response> READ_ROWS =
            WireMethods.parsedBy(BigtableGrpc.getReadRowsMethod(), Response::new);

    private final RowScan<T> scan;
    private final Address address;
    private final RangeSplit split;
    private final boolean reversed;

    // What has been received, before the current call and in it.
    private KeyRanges unreceived;
    private long rowsLeft;
    private RowMerger merger;
    private boolean malformed;

    // What has been emitted.
    private @Nullable RowBlock block;

    RangeCall(RowScan<T> scan, RangeSplit split) {
        this.scan = scan;
        this.address = Address.forReading(scan.settings());
        this.split = split;
        this.reversed = scan.isReversed();
        this.unreceived = split.keys();
        this.rowsLeft = scan.limit();
        this.merger = new RowMerger(reversed);
    }

    @Override
    public MethodDescriptor<ReadRowsRequest, Response> method() {
        return READ_ROWS;
    }

    @Override
    public Routing routing() {
        return address.routing;
    }

    @Override
    public String activity() {
        return "reading " + address.table;
    }

    private KeyRanges past(KeyRanges keys, ByteString key) {
        return key.isEmpty()
                ? keys
                : keys.intersect(
                        reversed ? KeyRanges.before(key) : KeyRanges.from(KeyRange.successor(key)));
    }

    @Override
    public void restart() {
        unreceived = past(unreceived, merger.lastKey());
        rowsLeft -= merger.rows();
        merger = new RowMerger(reversed);
    }

    @Override
    public ReadRowsRequest request() {
        ReadRowsRequest.Builder request =
                scan.newRequest(address).setRows(unreceived.toRowSet()).setReversed(reversed);
        return request.setRowsLimit(scan.limit() == Long.MAX_VALUE ? 0 : rowsLeft).build();
    }

    @Override
    public Object position() {
        return merger.lastKey();
    }

    /** An empty set of rows or a limit of 0 would ask for the whole table. */
    @Override
    public boolean isComplete(@Nullable Outcome lastCall) {
        return malformed
                || (lastCall != null && lastCall.isOk() && !merger.isMidRow())
                || merger.rows() >= rowsLeft
                || past(unreceived, merger.lastKey()).isEmpty();
    }

    @Override
    public long received(Response response) {
        try {
            response.rows = malformed ? null : merger.add(response.bytes);
        } catch (IllegalArgumentException e) {
            malformed = true;
            response.error = e;
        }
        // The merger has the bytes now, or a copy.
        response.bytes = new byte[0];
        return response.rows == null ? 0 : response.rows.heapBytes();
    }

    @Override
    public IOException failure(Outcome outcome) {
        return outcome.isOk()
                ? new IOException(
                        "Cannot read " + address.table + ": Bigtable's response ended within a row")
                : address.cannotRead(outcome, "bigtable.tables.readRows");
    }

    @Override
    public void begin(Response response) throws IOException {
        if (response.error != null) {
            throw new IOException(
                    "Cannot read " + address.table + ": " + response.error.getMessage(),
                    response.error);
        }
        block = response.rows == null ? block : response.rows;
    }

    @Override
    public boolean emitNext(Collector<T> output) throws IOException {
        if (block == null || !block.next()) {
            return false;
        }
        try {
            scan.deserializer.deserialize(block, output);
        } catch (BadRecordException e) {
            throw new MissingResourceException(
                    "Cannot read " + address.table + ": " + e.getMessage() + ".");
        }
        return true;
    }

    @Override
    public RangeSplit remainder() {
        return block == null
                ? split
                : new RangeSplit(
                        split.number(), past(split.keys(), ByteString.copyFrom(block.key())));
    }

    /** A response, and what merging it gave. */
    static final class Response {
        byte[] bytes;
        @Nullable RowBlock rows;
        @Nullable IllegalArgumentException error;

        Response(InputStream stream) {
            this.bytes = WireMethods.readFully(stream);
        }
    }
}
