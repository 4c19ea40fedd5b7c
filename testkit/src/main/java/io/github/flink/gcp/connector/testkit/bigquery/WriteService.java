package io.github.flink.gcp.connector.testkit.bigquery;

import com.google.cloud.bigquery.storage.v1.AppendRowsRequest;
import com.google.cloud.bigquery.storage.v1.AppendRowsResponse;
import com.google.cloud.bigquery.storage.v1.BatchCommitWriteStreamsRequest;
import com.google.cloud.bigquery.storage.v1.BatchCommitWriteStreamsResponse;
import com.google.cloud.bigquery.storage.v1.BigQueryWriteGrpc;
import com.google.cloud.bigquery.storage.v1.CreateWriteStreamRequest;
import com.google.cloud.bigquery.storage.v1.FinalizeWriteStreamRequest;
import com.google.cloud.bigquery.storage.v1.FinalizeWriteStreamResponse;
import com.google.cloud.bigquery.storage.v1.FlushRowsRequest;
import com.google.cloud.bigquery.storage.v1.FlushRowsResponse;
import com.google.cloud.bigquery.storage.v1.GetWriteStreamRequest;
import com.google.cloud.bigquery.storage.v1.StorageError;
import com.google.cloud.bigquery.storage.v1.StorageError.StorageErrorCode;
import com.google.cloud.bigquery.storage.v1.TableSchema;
import com.google.cloud.bigquery.storage.v1.WriteStream;
import com.google.cloud.bigquery.storage.v1.WriteStreamView;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The Storage Write API. */
final class WriteService extends BigQueryWriteGrpc.BigQueryWriteImplBase {
    final FakeBigQuery fake;
    final Set<AppendConnection> connections = new HashSet<>();

    /** Appends of broken connections that are still on their way. */
    final List<Runnable> late = new ArrayList<>();

    private long streams;

    WriteService(FakeBigQuery fake) {
        this.fake = fake;
    }

    static StatusRuntimeException error(Status.Code code, StorageErrorCode detail, String text) {
        return Rpc.error(
                code,
                text,
                StorageError.newBuilder().setCode(detail).setErrorMessage(text).build());
    }

    static boolean isDefault(String stream) {
        return stream.endsWith("/streams/_default");
    }

    FakeWriteStream stream(String name) {
        FakeWriteStream stream = fake.tableOf(name).streams.get(name);
        Instant now = fake.clock.instant();
        if (stream == null
                || stream.usedAt
                        .plus(Duration.ofDays(stream.type == WriteStream.Type.BUFFERED ? 7 : 3))
                        .isBefore(now)) {
            throw error(
                    Status.Code.NOT_FOUND,
                    StorageErrorCode.STREAM_NOT_FOUND,
                    "Stream is not found: " + name);
        }
        stream.usedAt = now;
        return stream;
    }

    private WriteStream describe(String name, WriteStream.Type type) {
        FakeTable table = fake.tableOf(name);
        Rpc.require(!table.isView(), "Cannot write to a view");
        return WriteStream.newBuilder()
                .setName(name)
                .setType(type)
                .setLocation("eu")
                .setTableSchema(TableSchema.newBuilder().addAllFields(table.schema()))
                .build();
    }

    @Override
    public void createWriteStream(
            CreateWriteStreamRequest request, StreamObserver<WriteStream> caller) {
        fake.answer(
                caller,
                "parent",
                request.getParent(),
                () -> {
                    WriteStream.Type type = request.getWriteStream().getType();
                    Rpc.require(
                            type != WriteStream.Type.TYPE_UNSPECIFIED, "The stream needs a type");
                    WriteStream stream =
                            describe(request.getParent() + "/streams/s" + streams++, type);
                    FakeTable table = fake.tableOf(request.getParent());
                    table.streams.put(
                            stream.getName(),
                            new FakeWriteStream(table, type, fake.clock.instant()));
                    return stream;
                });
    }

    @Override
    public void getWriteStream(GetWriteStreamRequest request, StreamObserver<WriteStream> caller) {
        String name = request.getName();
        fake.answer(
                caller,
                "name",
                name,
                () -> {
                    WriteStream stream =
                            describe(
                                    name,
                                    isDefault(name)
                                            ? WriteStream.Type.COMMITTED
                                            : stream(name).type);
                    return request.getView() == WriteStreamView.FULL
                            ? stream
                            : stream.toBuilder().clearTableSchema().build();
                });
    }

    @Override
    public StreamObserver<AppendRowsRequest> appendRows(StreamObserver<AppendRowsResponse> caller) {
        synchronized (fake) {
            return new AppendConnection(
                    this, (ServerCallStreamObserver<AppendRowsResponse>) caller);
        }
    }

    @Override
    public void flushRows(FlushRowsRequest request, StreamObserver<FlushRowsResponse> caller) {
        fake.answer(
                caller,
                "write_stream",
                request.getWriteStream(),
                () -> {
                    stream(request.getWriteStream()).flush(request.getOffset().getValue());
                    return FlushRowsResponse.newBuilder()
                            .setOffset(request.getOffset().getValue())
                            .build();
                });
    }

    @Override
    public void finalizeWriteStream(
            FinalizeWriteStreamRequest request,
            StreamObserver<FinalizeWriteStreamResponse> caller) {
        fake.answer(
                caller,
                "name",
                request.getName(),
                () -> {
                    FakeWriteStream stream = stream(request.getName());
                    stream.finalized = true;
                    return FinalizeWriteStreamResponse.newBuilder()
                            .setRowCount(stream.end())
                            .build();
                });
    }

    @Override
    public void batchCommitWriteStreams(
            BatchCommitWriteStreamsRequest request,
            StreamObserver<BatchCommitWriteStreamsResponse> caller) {
        fake.answer(
                caller,
                "parent",
                request.getParent(),
                () -> {
                    BatchCommitWriteStreamsResponse.Builder response =
                            BatchCommitWriteStreamsResponse.newBuilder();
                    for (String name : request.getWriteStreamsList()) {
                        FakeWriteStream stream = stream(name);
                        if (stream.type != WriteStream.Type.PENDING
                                || !stream.finalized
                                || stream.committed) {
                            response.addStreamErrorsBuilder()
                                    .setEntity(name)
                                    .setCode(
                                            stream.committed
                                                    ? StorageErrorCode.STREAM_ALREADY_COMMITTED
                                                    : StorageErrorCode.INVALID_STREAM_STATE);
                        }
                    }
                    if (response.getStreamErrorsCount() == 0) {
                        request.getWriteStreamsList().stream()
                                .map(this::stream)
                                .forEach(stream -> {
                                    stream.committed = true;
                                    stream.reveal(stream.end());
                                });
                        response.setCommitTime(Rpc.timestamp(fake.clock.instant()));
                    }
                    return response.build();
                });
    }
}
