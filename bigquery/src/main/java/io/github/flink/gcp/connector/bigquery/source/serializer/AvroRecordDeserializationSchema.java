package io.github.flink.gcp.connector.bigquery.source.serializer;

import com.google.common.collect.ImmutableList;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.bigquery.Fields;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.AvroTypeException;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.formats.avro.typeutils.GenericRecordAvroTypeInfo;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Turns each row, as an Avro record, into any number of records. The job brings {@code flink-avro}
 * itself.
 *
 * @param <T> the record type
 */
@PublicEvolving
public abstract class AvroRecordDeserializationSchema<T> extends BigQueryDeserializationSchema<T> {
    private static final long serialVersionUID = 1L;

    private final @Nullable String readerSchema;

    /** Takes rows in the schema that BigQuery gives them. */
    protected AvroRecordDeserializationSchema() {
        this.readerSchema = null;
    }

    /** Takes rows resolved to this schema, and reads only the columns that it has. */
    protected AvroRecordDeserializationSchema(Schema readerSchema) {
        this.readerSchema = readerSchema.toString();
    }

    /**
     * Emits the rows themselves, resolved to this schema. A nullable column needs a union with
     * null.
     */
    public static AvroRecordDeserializationSchema<GenericRecord> genericRecords(Schema schema) {
        return new WholeRecords(schema);
    }

    /** Emits what a row gives. If this throws, the job fails. */
    public abstract void deserialize(GenericRecord row, Collector<T> output) throws IOException;

    @Override
    public final @Nullable List<List<String>> neededFields() {
        if (readerSchema == null) {
            return null;
        }
        List<List<String>> paths = new ArrayList<>();
        addLeaves(new Schema.Parser().parse(readerSchema), List.of(), paths);
        return paths;
    }

    private static void addLeaves(Schema schema, List<String> path, List<List<String>> paths) {
        if (schema.getType() == Schema.Type.RECORD && path.size() <= Fields.MAX_DEPTH) {
            schema.getFields()
                    .forEach(field ->
                            addLeaves(
                                    field.schema(),
                                    ImmutableList.<String>builder()
                                            .addAll(path)
                                            .add(AvroMatcher.columnName(field))
                                            .build(),
                                    paths));
        } else if (schema.getType() == Schema.Type.ARRAY) {
            addLeaves(schema.getElementType(), path, paths);
        } else if (schema.isUnion()) {
            schema.getTypes().stream()
                    .filter(branch -> !branch.isNullable())
                    .forEach(branch -> addLeaves(branch, path, paths));
        } else {
            paths.add(path);
        }
    }

    @Override
    public final RowDecoder<T> decoder(String avroSchema) {
        Schema written = new Schema.Parser().parse(avroSchema);
        Schema wanted = readerSchema == null ? written : new Schema.Parser().parse(readerSchema);
        if (readerSchema != null) {
            AvroMatcher.match(written, wanted, "");
        }
        GenericDatumReader<GenericRecord> reader = new GenericDatumReader<>(written, wanted);
        return new RowDecoder<>() {
            private @Nullable BinaryDecoder input;

            @Override
            public void reset(byte[] bytes, int offset, int length) {
                input = DecoderFactory.get().binaryDecoder(bytes, offset, length, input);
            }

            @Override
            public void decodeNext(Collector<T> output) throws IOException {
                GenericRecord row;
                try {
                    row = reader.read(null, input);
                } catch (AvroTypeException e) {
                    throw new BadRecordException(
                            "a column is null, and its Avro field is no union with null: "
                                    + e.getMessage());
                }
                deserialize(row, output);
            }
        };
    }

    private static final class WholeRecords extends AvroRecordDeserializationSchema<GenericRecord> {
        private static final long serialVersionUID = 1L;
        private final GenericRecordAvroTypeInfo type;

        WholeRecords(Schema schema) {
            super(schema);
            this.type = new GenericRecordAvroTypeInfo(schema);
        }

        @Override
        public void deserialize(GenericRecord row, Collector<GenericRecord> output) {
            output.collect(row);
        }

        @Override
        public TypeInformation<GenericRecord> getProducedType() {
            return type;
        }
    }
}
