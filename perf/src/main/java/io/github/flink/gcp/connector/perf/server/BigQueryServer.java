package io.github.flink.gcp.connector.perf.server;

import com.google.cloud.bigquery.storage.v1.AppendRowsRequest;
import com.google.cloud.bigquery.storage.v1.AppendRowsResponse;
import com.google.cloud.bigquery.storage.v1.AvroRows;
import com.google.cloud.bigquery.storage.v1.AvroSchema;
import com.google.cloud.bigquery.storage.v1.BigQueryReadGrpc;
import com.google.cloud.bigquery.storage.v1.BigQueryWriteGrpc;
import com.google.cloud.bigquery.storage.v1.FlushRowsResponse;
import com.google.cloud.bigquery.storage.v1.ProtoRows;
import com.google.cloud.bigquery.storage.v1.ReadRowsResponse;
import com.google.cloud.bigquery.storage.v1.ReadSession;
import com.google.cloud.bigquery.storage.v1.ReadStream;
import com.google.cloud.bigquery.storage.v1.WriteStream;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.perf.Scenario;
import io.github.flink.gcp.connector.perf.job.Orders;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.EncoderFactory;

/** BigQuery's Storage APIs, counting appended rows and giving no end of rows to a read. */
final class BigQueryServer {
    private static final int ROWS_PER_RESPONSE = 1024;
    private static final byte[] APPENDED =
            AppendRowsResponse.newBuilder()
                    .setAppendResult(AppendRowsResponse.AppendResult.getDefaultInstance())
                    .build()
                    .toByteArray();

    private final Scenario scenario;
    private final AtomicLong records;
    private final Executor later;
    private final AtomicLong streams = new AtomicLong();

    /** {@code later} runs answers after the delay, in order. */
    BigQueryServer(Scenario scenario, AtomicLong records, Executor later) {
        this.scenario = scenario;
        this.records = records;
        this.later = later;
    }

    List<ServerServiceDefinition> services() {
        AvroSchema schema =
                AvroSchema.newBuilder().setSchema(Orders.avro(scenario).toString()).build();
        return List.of(
                ServerServiceDefinition.builder(BigQueryWriteGrpc.SERVICE_NAME)
                        .addMethod(
                                BigQueryWriteGrpc.getGetWriteStreamMethod(),
                                answer(() ->
                                        WriteStream.newBuilder()
                                                .setLocation("eu")
                                                .setTableSchema(Orders.schema(scenario))
                                                .build()))
                        .addMethod(
                                BigQueryWriteGrpc.getCreateWriteStreamMethod(),
                                answer(() ->
                                        WriteStream.newBuilder()
                                                .setName("streams/" + streams.incrementAndGet())
                                                .build()))
                        .addMethod(
                                BigQueryWriteGrpc.getFlushRowsMethod(),
                                answer(FlushRowsResponse::getDefaultInstance))
                        .addMethod(
                                Raw.method(BigQueryWriteGrpc.getAppendRowsMethod(), this::count),
                                ServerCalls.asyncBidiStreamingCall(this::appends))
                        .build(),
                ServerServiceDefinition.builder(BigQueryReadGrpc.SERVICE_NAME)
                        .addMethod(
                                BigQueryReadGrpc.getCreateReadSessionMethod(),
                                answer(() ->
                                        ReadSession.newBuilder()
                                                .setAvroSchema(schema)
                                                .addStreams(
                                                        ReadStream.newBuilder()
                                                                .setName("streams/0"))
                                                .build()))
                        .addMethod(
                                Raw.responses(BigQueryReadGrpc.getReadRowsMethod()),
                                ServerCalls.asyncServerStreamingCall((request, client) ->
                                        read(schema, (ServerCallStreamObserver<byte[]>) client)))
                        .build());
    }

    private <Q, R> ServerCallHandler<Q, R> answer(Supplier<R> response) {
        return ServerCalls.asyncUnaryCall((request, client) ->
                later.execute(() -> {
                    client.onNext(response.get());
                    client.onCompleted();
                }));
    }

    private byte[] count(InputStream request) throws IOException {
        records.addAndGet(
                Raw.count(
                        request,
                        AppendRowsRequest.PROTO_ROWS_FIELD_NUMBER,
                        AppendRowsRequest.ProtoData.ROWS_FIELD_NUMBER,
                        ProtoRows.SERIALIZED_ROWS_FIELD_NUMBER));
        return APPENDED;
    }

    private StreamObserver<byte[]> appends(StreamObserver<byte[]> client) {
        ((ServerCallStreamObserver<byte[]>) client).setOnCancelHandler(() -> {});
        return new StreamObserver<>() {
            @Override
            public void onNext(byte[] response) {
                later.execute(() -> client.onNext(response));
            }

            @Override
            public void onError(Throwable cancelled) {}

            @Override
            public void onCompleted() {
                later.execute(client::onCompleted);
            }
        };
    }

    private void read(AvroSchema schema, ServerCallStreamObserver<byte[]> client) {
        ReadRowsResponse.Builder block =
                ReadRowsResponse.newBuilder()
                        .setRowCount(ROWS_PER_RESPONSE)
                        .setAvroRows(AvroRows.newBuilder().setSerializedBinaryRows(rows()));
        byte[] response = block.build().toByteArray();
        client.setOnCancelHandler(() -> {});
        client.onNext(block.setAvroSchema(schema).build().toByteArray());
        client.setOnReadyHandler(() -> {
            while (client.isReady()) {
                records.addAndGet(ROWS_PER_RESPONSE);
                client.onNext(response);
            }
        });
    }

    private ByteString rows() {
        ByteString.Output bytes = ByteString.newOutput();
        try {
            // A wide row is the plain one several times, and Avro puts nothing between fields or
            // rows.
            for (int i = 0; i < ROWS_PER_RESPONSE * Orders.copies(scenario); i++) {
                new GenericDatumWriter<GenericRecord>(Orders.AVRO)
                        .write(
                                Orders.record(i),
                                EncoderFactory.get().directBinaryEncoder(bytes, null));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteString();
    }
}
