package io.github.flink.gcp.connector.bigtable.sink.serializer;

import com.google.bigtable.v2.MutateRowsRequest;
import java.io.IOException;

/** Writes generated entries, so that they are checked and stamped like any other. */
final class EntrySchema<T> implements BigtableSerializationSchema<T> {
    private static final long serialVersionUID = 1L;

    private final EntryMapper<T> mapper;

    EntrySchema(EntryMapper<T> mapper) {
        this.mapper = mapper;
    }

    @Override
    public void serialize(T element, RowMutations row) throws IOException {
        MutateRowsRequest.Entry entry = mapper.toEntry(element);
        if (entry != null) {
            row.key(entry.getRowKey().toByteArray());
            entry.getMutationsList().forEach(row::add);
            if (!entry.getIdempotency().getToken().isEmpty()) {
                row.idempotencyToken(entry.getIdempotency().getToken().toByteArray());
            }
        }
    }
}
