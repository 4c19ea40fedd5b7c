package io.github.flink.gcp.connector.bigquery.source;

import com.google.cloud.bigquery.storage.v1.AvroRows;
import com.google.cloud.bigquery.storage.v1.AvroSchema;
import com.google.cloud.bigquery.storage.v1.ReadRowsResponse;
import io.github.flink.gcp.connector.transport.wire.WireMethods;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import java.io.IOException;
import java.io.InputStream;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import org.jspecify.annotations.Nullable;

/** One ReadRows response, still encoded. Its array is never reused, so rows may point into it. */
final class RowBlock {
    private static final int MOST_BYTES = 256 << 20;

    /** The best that LZ4 can do. */
    private static final int MOST_INFLATION = 255;

    byte[] bytes;
    int offset;
    int length;
    long rows;
    @Nullable String avroSchema;
    private long inflatedLength;

    /** Runs on an I/O thread. */
    RowBlock(InputStream response) {
        bytes = WireMethods.readFully(response);
        WireReader inner = new WireReader();
        for (WireReader fields = new WireReader().reset(bytes); fields.next(); ) {
            int field = fields.field();
            if (field == ReadRowsResponse.ROW_COUNT_FIELD_NUMBER) {
                rows = fields.number();
            } else if (field == ReadRowsResponse.UNCOMPRESSED_BYTE_SIZE_FIELD_NUMBER) {
                inflatedLength = fields.number();
            } else if (field == ReadRowsResponse.AVRO_SCHEMA_FIELD_NUMBER
                    && inner.enter(fields).seek(AvroSchema.SCHEMA_FIELD_NUMBER)) {
                avroSchema = inner.string();
            } else if (field == ReadRowsResponse.AVRO_ROWS_FIELD_NUMBER
                    && inner.enter(fields).seek(AvroRows.SERIALIZED_BINARY_ROWS_FIELD_NUMBER)) {
                offset = inner.offset();
                length = inner.length();
            }
        }
    }

    void inflate() throws IOException {
        if (inflatedLength <= 0) {
            return;
        }
        if (inflatedLength > Math.min(MOST_BYTES, (long) MOST_INFLATION * length)) {
            throw new IOException(
                    "Malformed response: "
                            + length
                            + " bytes claim to inflate to "
                            + inflatedLength);
        }
        byte[] inflated = new byte[(int) inflatedLength];
        try {
            length =
                    LZ4Factory.fastestJavaInstance()
                            .safeDecompressor()
                            .decompress(bytes, offset, length, inflated, 0);
        } catch (LZ4Exception e) {
            throw new IOException("Malformed response: its rows are no LZ4 block", e);
        }
        bytes = inflated;
        offset = 0;
    }
}
