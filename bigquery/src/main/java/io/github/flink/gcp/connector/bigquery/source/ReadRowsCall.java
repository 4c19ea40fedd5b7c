package io.github.flink.gcp.connector.bigquery.source;

import static java.util.Objects.requireNonNull;

import com.google.cloud.bigquery.storage.v1.BigQueryReadGrpc;
import com.google.cloud.bigquery.storage.v1.ReadRowsRequest;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.source.SplitCall;
import io.github.flink.gcp.connector.bigquery.source.serializer.RowDecoder;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.wire.WireMethods;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** The ReadRows call of one stream, which resumes by row offset. */
final class ReadRowsCall<T> implements SplitCall<T, StreamSplit, ReadRowsRequest, RowBlock> {
    private static final MethodDescriptor<ReadRowsRequest, RowBlock> READ_ROWS =
            WireMethods.parsedBy(BigQueryReadGrpc.getReadRowsMethod(), RowBlock::new);

    private final TableScan<T> scan;
    private final String stream;
    private @Nullable RowDecoder<T> decoder;
    private long received;
    private long emitted;
    private long leftInBlock;

    ReadRowsCall(TableScan<T> scan, StreamSplit split) {
        this.scan = scan;
        this.stream = split.stream();
        this.received = split.offset();
        this.emitted = split.offset();
    }

    @Override
    public MethodDescriptor<ReadRowsRequest, RowBlock> method() {
        return READ_ROWS;
    }

    @Override
    public Routing routing() {
        return new Routing("read_stream", stream);
    }

    @Override
    public String activity() {
        return "reading " + scan;
    }

    @Override
    public ReadRowsRequest request() {
        return ReadRowsRequest.newBuilder().setReadStream(stream).setOffset(received).build();
    }

    @Override
    public long received(RowBlock block) {
        received += block.rows;
        return block.bytes.length;
    }

    @Override
    public IOException failure(Outcome outcome) {
        if (outcome.code() != Status.Code.FAILED_PRECONDITION
                && outcome.code() != Status.Code.NOT_FOUND) {
            return outcome.asFailure(
                    "read " + scan,
                    "bigquery.readsessions.getData (roles/bigquery.readSessionUser)");
        }
        return new MissingResourceException(
                String.format(
                        "Cannot go on reading %s from row %d of %s. A read session expires after 6 hours, and positions do not carry over to another. Start the job again without state, with more subtasks if it needs longer. Status: %s",
                        scan, received, stream, outcome),
                outcome.asException());
    }

    @Override
    public void begin(RowBlock block) throws IOException {
        if (decoder == null && block.avroSchema != null) {
            decoder = scan.decoder(block.avroSchema);
        }
        leftInBlock = block.rows;
        if (leftInBlock > 0) {
            block.inflate();
            requireNonNull(decoder, "The first response has no schema")
                    .reset(block.bytes, block.offset, block.length);
        }
    }

    @Override
    public boolean emitNext(Collector<T> output) throws IOException {
        if (leftInBlock <= 0) {
            return false;
        }
        leftInBlock--;
        emitted++;
        try {
            requireNonNull(decoder).decodeNext(output);
        } catch (BadRecordException e) {
            throw new MissingResourceException("Cannot read " + scan + ": " + e.getMessage() + ".");
        }
        return true;
    }

    @Override
    public StreamSplit remainder() {
        return new StreamSplit(stream, emitted);
    }
}
