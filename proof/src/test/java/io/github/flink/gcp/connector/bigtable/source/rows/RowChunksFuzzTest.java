package io.github.flink.gcp.connector.bigtable.source.rows;

import com.google.bigtable.v2.ReadRowsResponse;
import com.google.protobuf.TextFormat;
import io.github.flink.gcp.connector.testing.FuzzTarget;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.List;

class RowChunksFuzzTest extends FuzzTarget {
    /** Responses, each behind a byte with its length. */
    @Override
    protected List<byte[]> samples() throws Exception {
        ByteArrayOutputStream input = new ByteArrayOutputStream();
        for (String response :
                List.of(
                        "chunks { row_key: 'a' family_name { value: 'f' } qualifier { value: 'q' } timestamp_micros: 1000 labels: 'l' value: 'ab' value_size: 6 }",
                        "chunks { value: 'cd' value_size: 6 }",
                        "chunks { value: 'ef' } chunks { qualifier { value: 'r' } value: 'x' commit_row: true } chunks { row_key: 'b' family_name { value: 'f' } qualifier {} }",
                        "chunks { reset_row: true } last_scanned_row_key: 'c'")) {
            TextFormat.parse(response, ReadRowsResponse.class).writeDelimitedTo(input);
        }
        return List.of(input.toByteArray());
    }

    @Override
    protected void decode(byte[] input) throws Exception {
        RowMerger merger = new RowMerger(false);
        for (InputStream responses = new ByteArrayInputStream(input); responses.available() > 0; ) {
            RowBlock block = merger.add(responses.readNBytes(responses.read()));
            while (block != null && block.next()) {
                var _ = block.toProto();
            }
            var _ = merger.lastKey();
        }
    }
}
