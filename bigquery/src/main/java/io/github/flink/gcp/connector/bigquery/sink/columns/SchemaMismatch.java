package io.github.flink.gcp.connector.bigquery.sink.columns;

import io.github.flink.gcp.connector.base.failure.BadRecordException;
import org.apache.flink.annotation.Internal;

/** A row does not fit the schema as we know it, but might if someone has widened the table. */
@Internal
public final class SchemaMismatch extends BadRecordException {
    private static final long serialVersionUID = 1L;

    public SchemaMismatch(String message) {
        super(message);
    }
}
