package io.github.flink.gcp.connector.bigquery.source.serializer;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.Collector;

/** Gives a partial count of 1 for each row, and needs no column. */
@Internal
public final class CountingSchema extends BigQueryDeserializationSchema<RowData> {
    private static final long serialVersionUID = 1L;

    private final TypeInformation<RowData> type;

    public CountingSchema(TypeInformation<RowData> type) {
        this.type = type;
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
        return type;
    }

    @Override
    public List<List<String>> neededFields() {
        return List.of();
    }

    @Override
    public RowDecoder<RowData> decoder(String avroSchema) {
        return new RowDecoder<>() {
            @Override
            public void reset(byte[] bytes, int offset, int length) {}

            @Override
            public void decodeNext(Collector<RowData> output) {
                output.collect(GenericRowData.of(1L));
            }
        };
    }
}
