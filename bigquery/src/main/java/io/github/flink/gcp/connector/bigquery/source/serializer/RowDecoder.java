package io.github.flink.gcp.connector.bigquery.source.serializer;

import io.github.flink.gcp.connector.base.failure.BadRecordException;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.Collector;

/** Decodes the Avro rows of one read session, a block at a time. Not thread-safe. */
@Internal
public interface RowDecoder<T> {
    void reset(byte[] bytes, int offset, int length);

    /** Throws a {@link BadRecordException} for a value that does not fit its type. */
    void decodeNext(Collector<T> output) throws IOException;
}
