package io.github.flink.gcp.connector.testkit.bigtable;

import com.google.bigtable.v2.FeatureFlags;
import com.google.bigtable.v2.ReadRowsRequest;
import com.google.bigtable.v2.ReadRowsResponse;
import com.google.bigtable.v2.ReadRowsResponse.CellChunk;
import com.google.bigtable.v2.RowRange;
import com.google.bigtable.v2.RowSet;
import com.google.protobuf.ByteString;
import com.google.rpc.ErrorInfo;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ServerCallStreamObserver;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One ReadRows call, which sends as fast as the client reads. gRPC runs its callbacks one at a
 * time.
 */
final class RowStream {
    private static final int SKIPPED_ROWS_PER_MARKER = 50;

    private final ReadRowsRequest request;
    private final BigtableFaults faults;
    private final ServerCallStreamObserver<ReadRowsResponse> caller;
    private final boolean markers;
    private final Iterator<Map.Entry<ByteString, List<StoredCell>>> rows;
    private final ArrayDeque<CellChunk> chunks = new ArrayDeque<>();
    private long rowsLeft;
    private int responses;
    private int skipped;
    private boolean ended;

    RowStream(
            FakeBigtableTable table,
            ByteString prefix,
            ReadRowsRequest request,
            FeatureFlags features,
            BigtableFaults faults,
            ServerCallStreamObserver<ReadRowsResponse> caller) {
        Rpc.require(
                request.getSerializedSize() <= 512 << 10,
                "The request has %d bytes",
                request.getSerializedSize());
        Rpc.require(
                !request.getReversed() || features.getReverseScans(),
                "Reverse scans need their feature flag");
        Rpc.require(request.getRowsLimit() >= 0, "The limit is negative");
        RowFilters.check(request.getFilter(), table.definition());
        table.noteRead(request);
        this.request = request;
        this.faults = faults;
        this.caller = caller;
        this.markers = features.getLastScannedRowResponses();
        this.rowsLeft = request.getRowsLimit() == 0 ? Long.MAX_VALUE : request.getRowsLimit();
        NavigableMap<ByteString, List<StoredCell>> wanted = select(table.rows, request.getRows());
        wanted.keySet().removeIf(key -> !key.startsWith(prefix));
        this.rows = (request.getReversed() ? wanted.descendingMap() : wanted).entrySet().iterator();
    }

    private static NavigableMap<ByteString, List<StoredCell>> select(
            NavigableMap<ByteString, List<StoredCell>> all, RowSet set) {
        if (set.getRowKeysCount() + set.getRowRangesCount() == 0) {
            return new TreeMap<>(all);
        }
        NavigableMap<ByteString, List<StoredCell>> wanted = new TreeMap<>(StoredCell.BYTES);
        for (ByteString key : set.getRowKeysList()) {
            StoredRow.checkKey(key);
            wanted.putAll(all.subMap(key, true, key, true));
        }
        for (RowRange range : set.getRowRangesList()) {
            ByteString start = range.getStartKeyClosed().concat(range.getStartKeyOpen());
            ByteString end = range.getEndKeyClosed().concat(range.getEndKeyOpen());
            int order = StoredCell.BYTES.compare(start, end);
            Rpc.require(
                    end.isEmpty()
                            || order < 0
                            || (order == 0 && range.hasStartKeyClosed() && range.hasEndKeyClosed()),
                    "A range must start before its end");
            Rpc.require(Math.max(start.size(), end.size()) <= 4096, "A range's key is too long");
            wanted.putAll(
                    end.isEmpty()
                            ? all.tailMap(start, !range.hasStartKeyOpen())
                            : all.subMap(
                                    start, !range.hasStartKeyOpen(), end, range.hasEndKeyClosed()));
        }
        return wanted;
    }

    void start() {
        caller.setOnCancelHandler(() -> ended = true);
        caller.setOnReadyHandler(this::send);
    }

    private void send() {
        try {
            while (!ended && caller.isReady()) {
                if (responses++ >= faults.responsesBeforeBreak) {
                    throw faults.breakStatus.asRuntimeException();
                }
                ReadRowsResponse response = next();
                ended = response == null;
                if (response == null) {
                    caller.onCompleted();
                } else {
                    caller.onNext(response);
                }
            }
        } catch (StatusRuntimeException e) {
            ended = true;
            caller.onError(e);
        }
    }

    private @Nullable ReadRowsResponse next() {
        ReadRowsResponse.Builder response = ReadRowsResponse.newBuilder();
        for (long bytes = 0;
                response.getChunksCount() < faults.chunksPerResponse && bytes < 1 << 20; ) {
            if (!chunks.isEmpty()) {
                bytes += chunks.getFirst().getSerializedSize();
                response.addChunks(chunks.removeFirst());
            } else if (rowsLeft == 0 || !rows.hasNext()) {
                break;
            } else {
                Map.Entry<ByteString, List<StoredCell>> row = rows.next();
                if (!enqueue(
                                row.getKey(),
                                RowFilters.apply(request.getFilter(), row.getKey(), row.getValue()))
                        && markers
                        && ++skipped % SKIPPED_ROWS_PER_MARKER == 0) {
                    return response.setLastScannedRowKey(row.getKey()).build();
                }
            }
        }
        return response.getChunksCount() == 0 ? null : response.build();
    }

    /** Returns whether anything is left of the row. */
    private boolean enqueue(ByteString key, List<StoredCell> cells) {
        if (cells.isEmpty()) {
            return false;
        }
        if (cells.stream().mapToLong(cell -> cell.value().size()).sum() > faults.largestRow) {
            throw Rpc.error(
                    Status.Code.FAILED_PRECONDITION,
                    "Error while reading table: the row is too large",
                    ErrorInfo.newBuilder()
                            .setReason("LargeRowReadError")
                            .putMetadata(
                                    "rowKeyBase64Encoded",
                                    Base64.getEncoder().encodeToString(key.toByteArray()))
                            .build());
        }
        if (faults.draw(faults.resetChance)) {
            addCell(
                    key,
                    null,
                    cells.get(0).with(ByteString.copyFromUtf8("to be reset"), List.of()));
            chunks.add(CellChunk.newBuilder().setResetRow(true).build());
        }
        for (int i = 0; i < cells.size(); i++) {
            addCell(key, i == 0 ? null : cells.get(i - 1), cells.get(i));
        }

        chunks.add(chunks.removeLast().toBuilder().setCommitRow(true).build());
        rowsLeft--;
        return true;
    }

    private void addCell(ByteString key, @Nullable StoredCell previous, StoredCell cell) {
        CellChunk.Builder chunk =
                CellChunk.newBuilder()
                        .setTimestampMicros(cell.micros())
                        .addAllLabels(cell.labels());
        if (previous == null) {
            chunk.setRowKey(key);
        }
        if (previous == null || !previous.family().equals(cell.family())) {
            chunk.getFamilyNameBuilder().setValue(cell.family());
        }
        if (previous == null || !previous.isIn(cell.family(), cell.qualifier())) {
            chunk.getQualifierBuilder().setValue(cell.qualifier());
        }
        int from = 0;
        for (int piece = faults.longestChunk; cell.value().size() - from > piece; from += piece) {
            chunks.add(
                    chunk.setValue(cell.value().substring(from, from + piece))
                            .setValueSize(cell.value().size())
                            .build());
            chunk = CellChunk.newBuilder();
        }
        chunks.add(chunk.setValue(cell.value().substring(from)).build());
    }
}
