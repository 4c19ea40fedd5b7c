package io.github.flink.gcp.connector.bigtable.source.serializer;

import com.google.bigtable.v2.ReadChangeStreamResponse.DataChange;
import com.google.bigtable.v2.Row;
import java.io.IOException;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.util.Collector;

/** At most one record per input. */
final class MappingSchema<I, T> implements ReadSchema<I, T> {
    private static final long serialVersionUID = 1L;

    private final TypeInformation<T> type;
    private final Mapper<I, T> mapper;

    MappingSchema(TypeInformation<T> type, Mapper<I, T> mapper) {
        this.type = type;
        this.mapper = mapper;
    }

    @Override
    public void deserialize(I input, Collector<T> output) throws IOException {
        T record = mapper.map(input);
        if (record != null) {
            output.collect(record);
        }
    }

    @Override
    public TypeInformation<T> getProducedType() {
        return type;
    }

    static final class RowToProto implements Mapper<BigtableRow, Row> {
        private static final long serialVersionUID = 1L;

        @Override
        public Row map(BigtableRow row) {
            return row.toProto();
        }
    }

    static final class ChangeToProto implements Mapper<BigtableChange, DataChange> {
        private static final long serialVersionUID = 1L;

        @Override
        public DataChange map(BigtableChange change) throws IOException {
            return change.toProto();
        }
    }
}
