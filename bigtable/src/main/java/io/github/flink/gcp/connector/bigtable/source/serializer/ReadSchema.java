package io.github.flink.gcp.connector.bigtable.source.serializer;

import com.google.bigtable.v2.ReadChangeStreamResponse.DataChange;
import com.google.bigtable.v2.Row;
import io.github.flink.gcp.connector.base.types.ProtobufTypeInfo;
import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Turns what a source reads into any number of records. An exception fails the job.
 *
 * @param <I> what the source reads
 * @param <T> the record type
 */
@PublicEvolving
public interface ReadSchema<I, T> extends Serializable, ResultTypeQueryable<T> {
    /** Called once per subtask, before anything is read. */
    default void open(DeserializationSchema.InitializationContext context) throws Exception {}

    /** Emits the records for one row or change. */
    void deserialize(I input, Collector<T> output) throws IOException;

    /** Returns a schema that gives one record per input, or none where the mapper returns null. */
    static <I, T> ReadSchema<I, T> of(TypeInformation<T> type, Mapper<I, T> mapper) {
        return new MappingSchema<>(type, mapper);
    }

    /** Returns a schema for scans that gives generated rows. */
    static ReadSchema<BigtableRow, Row> rows() {
        return of(ProtobufTypeInfo.forMessage(Row.class), new MappingSchema.RowToProto());
    }

    /** Returns a schema for change streams that gives whole generated changes. */
    static ReadSchema<BigtableChange, DataChange> changes() {
        return of(ProtobufTypeInfo.forMessage(DataChange.class), new MappingSchema.ChangeToProto());
    }

    /**
     * Builds one record.
     *
     * @param <I> what the source reads
     * @param <T> the record type
     */
    @PublicEvolving
    @FunctionalInterface
    interface Mapper<I, T> extends Serializable {
        /** Returns the record, or null for none. */
        @Nullable T map(I input) throws IOException;
    }
}
