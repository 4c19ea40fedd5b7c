package io.github.flink.gcp.connector.bigtable.sink;

import com.google.bigtable.v2.MutateRowsResponse;
import com.google.protobuf.TextFormat;
import io.github.flink.gcp.connector.testing.FuzzTarget;
import io.github.flink.gcp.connector.transport.Outcome;
import java.util.List;

class EntryStatusesFuzzTest extends FuzzTarget {
    @Override
    protected List<byte[]> samples() throws Exception {
        return List.of(
                TextFormat.parse(
                                "entries { index: 1 status { code: 14 message: 'm' } } entries { status {} } rate_limit_info { period { seconds: 10 } factor: 0.5 }",
                                MutateRowsResponse.class)
                        .toByteArray());
    }

    @Override
    protected void decode(byte[] input) {
        EntryStatuses statuses = new EntryStatuses(3);
        statuses.read(input);
        new ServerPace().heard(statuses.rateLimit, Outcome.OK, 0);
        statuses.errors(Outcome.OK).forEach(WriteErrors::kindOf);
    }
}
