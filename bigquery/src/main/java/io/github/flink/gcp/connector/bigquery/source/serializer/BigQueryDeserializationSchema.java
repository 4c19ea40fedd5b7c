package io.github.flink.gcp.connector.bigquery.source.serializer;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.jspecify.annotations.Nullable;

/**
 * Turns rows into records. Use {@link RowDataDeserializationSchema}, which is the fastest, or
 * {@link AvroRecordDeserializationSchema}.
 *
 * @param <T> the record type
 */
@PublicEvolving
public abstract class BigQueryDeserializationSchema<T>
        implements Serializable, ResultTypeQueryable<T> {
    private static final long serialVersionUID = 1L;

    BigQueryDeserializationSchema() {}

    /** Returns the paths to the leaves that are needed, or null for all. */
    @Internal
    public abstract @Nullable List<List<String>> neededFields();

    /** Throws an {@link IllegalArgumentException} if rows of this schema cannot be read. */
    @Internal
    public abstract RowDecoder<T> decoder(String avroSchema);
}
