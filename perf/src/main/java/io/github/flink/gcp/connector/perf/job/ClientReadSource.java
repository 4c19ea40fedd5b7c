package io.github.flink.gcp.connector.perf.job;

import com.google.api.gax.core.NoCredentialsProvider;
import com.google.cloud.bigquery.storage.v1.BigQueryReadClient;
import com.google.cloud.bigquery.storage.v1.BigQueryReadSettings;
import com.google.cloud.bigquery.storage.v1.ReadRowsRequest;
import com.google.cloud.bigquery.storage.v1.ReadRowsResponse;
import io.github.flink.gcp.connector.perf.Scenario;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;

/**
 * The baseline for reading: Google's BigQueryReadClient and one reused GenericRecord, converted by
 * code written for this one table.
 */
final class ClientReadSource extends LocalSource<RowData> {
    private static final long serialVersionUID = 1L;

    private final ClientSettings settings;

    private final Scenario scenario;

    ClientReadSource(ClientSettings settings, Scenario scenario) {
        this.scenario = scenario;
        this.settings = settings;
    }

    static BigDecimal numeric(ByteBuffer avro) {
        byte[] bytes = new byte[avro.remaining()];
        avro.get(avro.position(), bytes);
        return new BigDecimal(new BigInteger(bytes), 9);
    }

    @Override
    public SourceReader<RowData, NumberSequenceSplit> createReader(SourceReaderContext context)
            throws IOException {
        Iterator<ReadRowsResponse> responses =
                BigQueryReadClient.create(
                                BigQueryReadSettings.newBuilder()
                                        .setEndpoint(settings.endpoint())
                                        .setTransportChannelProvider(settings.channels())
                                        .setCredentialsProvider(NoCredentialsProvider.create())
                                        .build())
                        .readRowsCallable()
                        .call(
                                ReadRowsRequest.newBuilder()
                                        .setReadStream(
                                                "projects/acme/locations/eu/sessions/s/streams/s")
                                        .build())
                        .iterator();
        GenericData data = new GenericData().setFastReaderEnabled(settings.get("fast") == 1);
        Schema schema = Orders.avro(scenario);
        int width = schema.getFields().size();
        DatumReader<GenericRecord> avro = createDatumReader(data, schema);
        return new LocalReader<>() {
            private final GenericRecord record = new GenericData.Record(schema);
            private BinaryDecoder block = DecoderFactory.get().binaryDecoder(new byte[0], null);
            private long left;

            @Override
            public InputStatus pollNext(ReaderOutput<RowData> output) throws IOException {
                if (left == 0) {
                    ReadRowsResponse response = responses.next();
                    block =
                            DecoderFactory.get()
                                    .binaryDecoder(
                                            response.getAvroRows()
                                                    .getSerializedBinaryRows()
                                                    .toByteArray(),
                                            block);
                    left = response.getRowCount();
                }
                left--;
                GenericRecord next = avro.read(record, block);
                GenericRowData row = new GenericRowData(width);
                for (int first = 0; first < width; first += Orders.WIDTH) {
                    convert(next, row, first);
                }
                output.collect(row);
                return InputStatus.MORE_AVAILABLE;
            }

            @Override
            public CompletableFuture<Void> isAvailable() {
                return CompletableFuture.completedFuture(null);
            }
        };
    }

    @SuppressWarnings("unchecked")
    private static DatumReader<GenericRecord> createDatumReader(GenericData data, Schema schema) {
        return data.createDatumReader(schema);
    }

    private static void convert(GenericRecord record, GenericRowData row, int at) {
        long micros = (Long) record.get(at + 6);
        row.setField(at, record.get(at));
        row.setField(at + 1, record.get(at + 1));
        row.setField(at + 2, Math.toIntExact((Long) record.get(at + 2)));
        row.setField(at + 3, record.get(at + 3));
        row.setField(at + 4, record.get(at + 4));
        row.setField(
                at + 5,
                DecimalData.fromBigDecimal(numeric((ByteBuffer) record.get(at + 5)), 10, 2));
        row.setField(
                at + 6,
                TimestampData.fromEpochMillis(
                        Math.floorDiv(micros, 1000), Math.floorMod(micros, 1000) * 1000));
        row.setField(at + 7, record.get(at + 7));
        row.setField(at + 8, StringData.fromString(record.get(at + 8).toString()));
        row.setField(at + 9, StringData.fromString(record.get(at + 9).toString()));
    }
}
