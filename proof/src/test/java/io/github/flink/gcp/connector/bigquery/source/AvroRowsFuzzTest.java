package io.github.flink.gcp.connector.bigquery.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.cloud.bigquery.storage.v1.ReadRowsResponse;
import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.bigquery.source.serializer.RowDataDeserializationSchema;
import io.github.flink.gcp.connector.bigquery.source.serializer.RowDecoder;
import io.github.flink.gcp.connector.testing.FuzzTarget;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import net.jpountz.lz4.LZ4Factory;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

class AvroRowsFuzzTest extends FuzzTarget {
    private static final String SCHEMA =
            """
            {"type": "record", "name": "Row", "fields": [
              {"name": "i", "type": ["null", "long"]}, {"name": "s", "type": "string"}, {"name": "b", "type": "bytes"},
              {"name": "f", "type": "double"}, {"name": "flag", "type": "boolean"},
              {"name": "d", "type": {"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 9}},
              {"name": "t", "type": {"type": "long", "logicalType": "timestamp-micros"}},
              {"name": "day", "type": {"type": "int", "logicalType": "date"}},
              {"name": "clock", "type": {"type": "long", "logicalType": "time-micros"}},
              {"name": "local", "type": {"type": "string", "logicalType": "datetime"}},
              {"name": "a", "type": {"type": "array", "items": {"type": "record", "name": "Inner", "fields": [{"name": "n", "type": "long"}]}}}]}\
            """;

    /** One row of that schema. */
    private static final byte[] ROW =
            Bytes.concat(
                    HexFormat.of()
                            .parseHex(
                                    "020e"
                                            + "046869"
                                            + "02ff"
                                            + "000000000000f83f"
                                            + "01"
                                            + "083b9aca00"
                                            + "d00f"
                                            + "14"
                                            + "d00f"
                                            + "26"),
                    "2027-01-02T03:04:05".getBytes(UTF_8),
                    HexFormat.of().parseHex("04020400"));

    private final List<RowDecoder<RowData>> decoders =
            Stream.of(
                            "ROW<i INT, s STRING, b BYTES, f FLOAT, flag BOOLEAN, d DECIMAL(10, 2), t TIMESTAMP_LTZ(3), `day` DATE, clock TIME(3), `local` TIMESTAMP(6), a ARRAY<ROW<n TINYINT>>>",
                            "ROW<i DECIMAL(20, 0), d STRING, t STRING, clock STRING, `local` STRING>",
                            "ROW<flag BOOLEAN>")
                    .map(type ->
                            RowDataDeserializationSchema.of(
                                            (RowType)
                                                    LogicalTypeParser.parse(
                                                            type, getClass().getClassLoader()))
                                    .decoder(SCHEMA))
                    .toList();

    @Override
    protected List<byte[]> samples() {
        byte[] rows = Bytes.concat(ROW, ROW);
        ReadRowsResponse.Builder response = ReadRowsResponse.newBuilder().setRowCount(2);
        response.getAvroRowsBuilder().setSerializedBinaryRows(ByteString.copyFrom(rows));
        byte[] plain = response.build().toByteArray();
        response.setUncompressedByteSize(rows.length)
                .getAvroRowsBuilder()
                .setSerializedBinaryRows(
                        ByteString.copyFrom(
                                LZ4Factory.safeInstance().fastCompressor().compress(rows)));
        return List.of(plain, response.build().toByteArray());
    }

    @Override
    protected void decode(byte[] input) throws Exception {
        RowBlock block = new RowBlock(new ByteArrayInputStream(input));
        block.inflate();
        for (RowDecoder<RowData> decoder :
                List.of(decoders.get(2), decoders.get(1), decoders.get(0))) {
            decoder.reset(block.bytes, block.offset, block.length);
            for (long row = 0; row < block.rows; row++) {
                decoder.decodeNext(new ListCollector<>(new ArrayList<>()));
            }
        }
    }
}
