package io.github.flink.gcp.connector.testkit.bigquery;

import com.google.cloud.bigquery.storage.v1.StorageError.StorageErrorCode;
import com.google.cloud.bigquery.storage.v1.WriteStream;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A stream that a client created. Guarded by the fake. */
final class FakeWriteStream {
    final WriteStream.Type type;
    boolean finalized;
    boolean committed;
    Instant usedAt;

    private final FakeTable table;
    private final List<Map<String, Object>> rows = new ArrayList<>();
    private int visible;
    private int repeatedFlushes;

    FakeWriteStream(FakeTable table, WriteStream.Type type, Instant now) {
        this.table = table;
        this.type = type;
        this.usedAt = now;
    }

    int end() {
        return rows.size();
    }

    void checkOpen() {
        if (finalized) {
            throw WriteService.error(
                    Status.Code.INVALID_ARGUMENT,
                    StorageErrorCode.STREAM_FINALIZED,
                    "Stream has been finalized and cannot be appended");
        }
    }

    /** Contents are never compared. */
    void checkOffset(long offset) {
        String detail = ", expected offset " + end() + ", received " + offset;
        if (offset < end()) {
            throw WriteService.error(
                    Status.Code.ALREADY_EXISTS,
                    StorageErrorCode.OFFSET_ALREADY_EXISTS,
                    "The offset is within stream" + detail);
        } else if (offset > end()) {
            throw WriteService.error(
                    Status.Code.OUT_OF_RANGE,
                    StorageErrorCode.OFFSET_OUT_OF_RANGE,
                    "The offset is beyond stream" + detail);
        }
    }

    void append(List<Map<String, Object>> more) {
        rows.addAll(more);
        if (type == WriteStream.Type.COMMITTED) {
            reveal(end());
        }
    }

    /** A repeat gives ALREADY_EXISTS and OK in turn, as both have been seen. */
    void flush(long offset) {
        Rpc.require(type == WriteStream.Type.BUFFERED, "Only a buffered stream can be flushed");
        checkOpen();
        if (offset >= end()) {
            throw WriteService.error(
                    Status.Code.OUT_OF_RANGE,
                    StorageErrorCode.OFFSET_OUT_OF_RANGE,
                    "Offset is beyond the end of the stream");
        } else if (offset < visible && repeatedFlushes++ % 2 == 0) {
            throw WriteService.error(
                    Status.Code.ALREADY_EXISTS,
                    StorageErrorCode.OFFSET_ALREADY_EXISTS,
                    "The offset is already flushed");
        }
        reveal(offset + 1);
    }

    void reveal(long count) {
        while (visible < count) {
            table.append(rows.get(visible++));
        }
    }
}
