package io.github.flink.gcp.connector.bigquery.sink.serializer;

import static com.google.common.base.Preconditions.checkArgument;

import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.bigquery.sink.columns.Column;
import io.github.flink.gcp.connector.bigquery.sink.columns.InputField;
import io.github.flink.gcp.connector.bigquery.sink.columns.RowEncoder;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.apache.avro.generic.IndexedRecord;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Writes generic or specific Avro records, logical types included. The job brings Avro itself, as
 * through {@code flink-avro}.
 */
@PublicEvolving
public final class AvroRecordSerializationSchema
        extends BigQuerySerializationSchema<IndexedRecord> {
    private static final long serialVersionUID = 1L;

    private final String schema;
    private final List<InputField> fields;

    private AvroRecordSerializationSchema(Schema schema) {
        checkArgument(schema.getType() == Schema.Type.RECORD, "The Avro schema must be a record");
        this.schema = schema.toString();
        this.fields =
                InputField.distinct(
                        AvroField.of(schema, 0).stream().map(AvroField::describe).toList());
    }

    /**
     * Returns the schema for records of this Avro schema. A record of another is a bad record.
     *
     * @throws IllegalArgumentException if BigQuery has no type for a field
     */
    public static AvroRecordSerializationSchema of(Schema schema) {
        return new AvroRecordSerializationSchema(schema);
    }

    @Override
    public List<InputField> declaredFields() {
        return fields;
    }

    @Override
    public RowEncoder encoder(List<Column> columns, Predicate<Column> wanted) {
        return new RowEncoder() {
            private Schema expected = new Schema.Parser().parse(schema);
            private final List<AvroField> avroFields = AvroField.of(expected, 0);
            private final int[] positions =
                    IntStream.range(0, columns.size())
                            .filter(i -> wanted.test(columns.get(i)))
                            .toArray();

            @Override
            @SuppressWarnings("ReferenceEquality") // Only a shortcut past the comparison.
            public void encode(Object input, WireBuffer out) {
                IndexedRecord record = (IndexedRecord) input;
                if (record.getSchema() != expected) {
                    if (!expected.equals(record.getSchema())) {
                        throw new BadRecordException("its Avro schema is not the serializer's");
                    }
                    expected = record.getSchema();
                }
                for (int i : positions) {
                    avroFields.get(i).write(record.get(i), columns.get(i), out);
                }
            }
        };
    }
}
