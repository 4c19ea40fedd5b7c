package io.github.flink.gcp.connector.bigquery.source.serializer;

import com.google.common.collect.ImmutableList;
import io.github.flink.gcp.connector.bigquery.FlinkTypes;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.Collector;

/**
 * Decodes rows straight into Flink's {@link RowData}. Fields take the columns of the same name, in
 * any letter case, and no other column is read. A value that does not fit its field fails the job.
 * The row object is reused, so with object reuse on, copy one that you keep.
 */
@PublicEvolving
public final class RowDataDeserializationSchema extends BigQueryDeserializationSchema<RowData> {
    private static final long serialVersionUID = 1L;

    private final RowType type;
    private final List<List<String>> paths;
    private final TypeInformation<RowData> typeInformation;

    /** Each field of {@code type} comes from its path, which may lead into structs. */
    @Internal
    public RowDataDeserializationSchema(
            RowType type, List<List<String>> paths, TypeInformation<RowData> typeInformation) {
        this.type = type;
        this.paths = paths;
        this.typeInformation = typeInformation;
    }

    /**
     * Returns the schema for rows of this type. It needs {@code flink-table-runtime}, which a
     * cluster has.
     */
    public static RowDataDeserializationSchema of(RowType type) {
        return new RowDataDeserializationSchema(
                type, RecordReader.ownNames(type), InternalTypeInfo.of(type));
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
        return typeInformation;
    }

    @Override
    public List<List<String>> neededFields() {
        List<List<String>> leaves = new ArrayList<>();
        for (int i = 0; i < paths.size(); i++) {
            addLeaves(type.getTypeAt(i), paths.get(i), leaves);
        }
        return leaves;
    }

    private static void addLeaves(
            LogicalType declared, List<String> path, List<List<String>> leaves) {
        LogicalType type = Objects.requireNonNullElse(FlinkTypes.elementOf(declared), declared);
        if (type instanceof RowType rowType && !type.getChildren().isEmpty()) {
            rowType.getFields()
                    .forEach(field ->
                            addLeaves(
                                    field.getType(),
                                    ImmutableList.<String>builder()
                                            .addAll(path)
                                            .add(field.getName())
                                            .build(),
                                    leaves));
        } else {
            leaves.add(path);
        }
    }

    @Override
    public RowDecoder<RowData> decoder(String avroSchema) {
        AvroType record = AvroType.parse(avroSchema);
        RecordReader reader = new RecordReader(record, type, paths, "");
        FlatRowReader flat = FlatRowReader.of(record, type, paths);
        AvroInput input = new AvroInput();
        return new RowDecoder<>() {
            @Override
            public void reset(byte[] bytes, int offset, int length) {
                input.reset(bytes, offset, length);
                reader.renewRow();
            }

            @Override
            public void decodeNext(Collector<RowData> output) {
                output.collect(flat != null && flat.read(input) ? flat.row : reader.read(input));
            }
        };
    }
}
