package io.github.flink.gcp.connector.testkit.bigquery;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.InstantiatingGrpcChannelProvider;
import com.google.cloud.bigquery.storage.v1.BatchCommitWriteStreamsRequest;
import com.google.cloud.bigquery.storage.v1.BigQueryReadClient;
import com.google.cloud.bigquery.storage.v1.BigQueryReadSettings;
import com.google.cloud.bigquery.storage.v1.BigQueryWriteClient;
import com.google.cloud.bigquery.storage.v1.BigQueryWriteSettings;
import com.google.cloud.bigquery.storage.v1.DataFormat;
import com.google.cloud.bigquery.storage.v1.FlushRowsRequest;
import com.google.cloud.bigquery.storage.v1.JsonStreamWriter;
import com.google.cloud.bigquery.storage.v1.ReadRowsRequest;
import com.google.cloud.bigquery.storage.v1.ReadRowsResponse;
import com.google.cloud.bigquery.storage.v1.ReadSession;
import com.google.cloud.bigquery.storage.v1.WriteStream;
import com.google.common.collect.Iterables;
import com.google.protobuf.Int64Value;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.grpc.ManagedChannelBuilder;
import java.io.IOException;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.DecoderFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The fake, as Google's client library sees it. */
@ExtendWith(FakeGoogleCloudExtension.class)
class FakeBigQueryTest {
    private static final String TABLE = "projects/acme/datasets/shop/tables/orders";

    @AutoClose private BigQueryWriteClient writes;
    @AutoClose private BigQueryReadClient reads;
    private InstantiatingGrpcChannelProvider channels;
    private FakeTable table;

    @BeforeEach
    void connect(FakeGoogleCloud cloud) throws IOException {
        table =
                cloud.bigQuery()
                        .createTable(
                                "acme.shop.orders",
                                "Id INT64 NOT NULL, price NUMERIC, at DATETIME, note STRING(3), tags ARRAY<STRING>, `größe` STRUCT<x FLOAT64>");
        channels =
                InstantiatingGrpcChannelProvider.newBuilder()
                        .setEndpoint(cloud.endpoint())
                        .setAttemptDirectPath(false)
                        .setChannelConfigurator(ManagedChannelBuilder::usePlaintext)
                        .build();
        writes =
                BigQueryWriteClient.create(
                        BigQueryWriteSettings.newBuilder()
                                .setEndpoint(cloud.endpoint())
                                .setCredentialsProvider(NoCredentialsProvider.create())
                                .setTransportChannelProvider(channels)
                                .build());
        reads =
                BigQueryReadClient.create(
                        BigQueryReadSettings.newBuilder()
                                .setEndpoint(cloud.endpoint())
                                .setCredentialsProvider(NoCredentialsProvider.create())
                                .setTransportChannelProvider(channels)
                                .build());
    }

    private JsonStreamWriter writer(WriteStream stream) throws Exception {
        // Only with a client of its own does a writer send the routing header.
        return JsonStreamWriter.newBuilder(stream.getName(), stream.getTableSchema())
                .setEndpoint(channels.getEndpoint())
                .setChannelProvider(channels)
                .setCredentialsProvider(NoCredentialsProvider.create())
                .build();
    }

    private WriteStream create(WriteStream.Type type) {
        return writes.createWriteStream(TABLE, WriteStream.newBuilder().setType(type).build());
    }

    @Test
    void whatIsWrittenIsReadBack() throws Exception {
        try (JsonStreamWriter writer = writer(create(WriteStream.Type.COMMITTED))) {
            writer.append(
                            new org.json.JSONArray(
                                    """
                                    [{"id": 1}, {"id": 2, "price": "-1.2", "at": "2021-09-27T20:51:10.752", "tags": ["a"], "größe": {"x": 0.5}}]\
                                    """))
                    .get();
        }
        assertThat(table.rows().get(1))
                .hasToString(
                        "{Id=2, price=-1.2, at=2021-09-27T20:51:10.752, note=null, tags=[a], größe={x=0.5}}");

        ReadSession session =
                reads.createReadSession(
                        "projects/acme",
                        ReadSession.newBuilder()
                                .setTable(TABLE)
                                .setDataFormat(DataFormat.AVRO)
                                .setReadOptions(
                                        ReadSession.TableReadOptions.newBuilder()
                                                .addSelectedFields("at")
                                                .addSelectedFields("id")
                                                .setRowRestriction("price < 0"))
                                .build(),
                        1);
        ReadRowsResponse block =
                Iterables.getOnlyElement(
                        reads.readRowsCallable()
                                .call(
                                        ReadRowsRequest.newBuilder()
                                                .setReadStream(session.getStreams(0).getName())
                                                .build()));
        assertThat(
                        new GenericDatumReader<>(
                                        new Schema.Parser()
                                                .parse(session.getAvroSchema().getSchema()))
                                .read(
                                        null,
                                        DecoderFactory.get()
                                                .binaryDecoder(
                                                        block.getAvroRows()
                                                                .getSerializedBinaryRows()
                                                                .toByteArray(),
                                                        null)))
                .hasToString("{\"Id\": 2, \"at\": \"2021-09-27T20:51:10.752\"}");
    }

    @Test
    void offsetsRowErrorsAndFlushesFollowTheContract() throws Exception {
        WriteStream stream = create(WriteStream.Type.BUFFERED);
        org.json.JSONArray two = new org.json.JSONArray("[{id: 1}, {id: 2}]");
        try (JsonStreamWriter writer = writer(stream)) {
            assertThatThrownBy(
                            writer.append(
                                            new org.json.JSONArray(
                                                    "[{id: 1}, {id: 2, note: long}]"),
                                            0)
                                    ::get)
                    .cause()
                    .isInstanceOfSatisfying(
                            com.google.cloud.bigquery.storage.v1.Exceptions.AppendSerializationError
                                    .class,
                            error ->
                                    assertThat(error.getRowIndexToErrorMessage())
                                            .containsOnlyKeys(1));
            writer.append(two, 0).get();
            assertThatThrownBy(writer.append(two, 0)::get).hasMessageContaining("ALREADY_EXISTS");
            assertThatThrownBy(writer.append(two, 3)::get).hasMessageContaining("OUT_OF_RANGE");
        }
        FlushRowsRequest first =
                FlushRowsRequest.newBuilder()
                        .setWriteStream(stream.getName())
                        .setOffset(Int64Value.of(0))
                        .build();
        assertThat(table.rows()).isEmpty();
        writes.flushRows(first);
        assertThat(table.column("Id")).containsExactly(1L);
        assertThatThrownBy(() -> writes.flushRows(first)).hasMessageContaining("ALREADY_EXISTS");
        writes.finalizeWriteStream(stream.getName());
        assertThatThrownBy(() -> writes.flushRows(first)).hasMessageContaining("INVALID_ARGUMENT");
        assertThatThrownBy(() -> writes.getWriteStream(TABLE + "x/streams/_default"))
                .hasMessageContaining("PERMISSION_DENIED");
    }

    @Test
    void aPendingStreamShowsWhenItIsCommitted() throws Exception {
        WriteStream stream = create(WriteStream.Type.PENDING);
        try (JsonStreamWriter writer = writer(stream)) {
            writer.append(new org.json.JSONArray("[{id: 1}]")).get();
        }
        var commit =
                BatchCommitWriteStreamsRequest.newBuilder()
                        .setParent(TABLE)
                        .addWriteStreams(stream.getName())
                        .build();
        assertThat(writes.batchCommitWriteStreams(commit).hasCommitTime()).isFalse();
        writes.finalizeWriteStream(stream.getName());

        assertThat(writes.batchCommitWriteStreams(commit).hasCommitTime()).isTrue();
        assertThat(table.rows()).hasSize(1);
    }
}
