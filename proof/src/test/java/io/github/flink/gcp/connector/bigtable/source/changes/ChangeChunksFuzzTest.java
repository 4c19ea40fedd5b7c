package io.github.flink.gcp.connector.bigtable.source.changes;

import com.google.bigtable.v2.ReadChangeStreamResponse;
import com.google.protobuf.TextFormat;
import io.github.flink.gcp.connector.testing.FuzzTarget;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.List;

class ChangeChunksFuzzTest extends FuzzTarget {
    @Override
    protected List<byte[]> samples() throws Exception {
        ByteArrayOutputStream input = new ByteArrayOutputStream();
        for (String response :
                List.of(
                        "data_change { type: USER row_key: 'a' chunks { chunk_info { chunked_value_size: 4 } mutation { set_cell { family_name: 'f' value: 'ab' } } } }",
                        "data_change { type: CONTINUATION done: true token: 't' chunks { chunk_info { chunked_value_size: 4 chunked_value_offset: 2 last_chunk: true } mutation { set_cell { value: 'cd' } } } }",
                        "heartbeat { continuation_token { token: 'u' } }")) {
            TextFormat.parse(response, ReadChangeStreamResponse.class).writeDelimitedTo(input);
        }
        return List.of(input.toByteArray());
    }

    @Override
    protected void decode(byte[] input) throws Exception {
        ChangeMerger merger = new ChangeMerger();
        for (InputStream responses = new ByteArrayInputStream(input); responses.available() > 0; ) {
            var _ =
                    merger.add(
                            ReadChangeStreamResponse.parseFrom(
                                    responses.readNBytes(responses.read())));
        }
    }
}
