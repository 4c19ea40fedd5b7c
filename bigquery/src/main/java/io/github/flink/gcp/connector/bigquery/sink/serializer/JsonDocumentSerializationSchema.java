package io.github.flink.gcp.connector.bigquery.sink.serializer;

import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.cloud.bigquery.storage.v1.TableSchema;
import io.github.flink.gcp.connector.bigquery.sink.columns.Column;
import io.github.flink.gcp.connector.bigquery.sink.columns.InputField;
import io.github.flink.gcp.connector.bigquery.sink.columns.RowEncoder;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * Writes JSON objects, given as text, to whatever columns the table has. It follows a table that
 * someone else widens. Times are text such as {@code 2027-01-31T12:00:00.5Z}, bytes are Base64, and
 * numbers may be quoted.
 */
@PublicEvolving
public final class JsonDocumentSerializationSchema extends BigQuerySerializationSchema<String> {
    private static final long serialVersionUID = 1L;

    private final @Nullable List<InputField> declared;
    private final boolean ignoreUnknownFields;

    private JsonDocumentSerializationSchema(
            @Nullable List<InputField> declared, boolean ignoreUnknownFields) {
        this.declared = declared;
        this.ignoreUnknownFields = ignoreUnknownFields;
    }

    /** Returns the schema for a table that exists. */
    public static JsonDocumentSerializationSchema of() {
        return new JsonDocumentSerializationSchema(null, false);
    }

    /** Returns the schema for a table that is created with, or may be widened to, these columns. */
    public static JsonDocumentSerializationSchema of(TableSchema columns) {
        return new JsonDocumentSerializationSchema(
                InputField.distinct(InputField.of(columns.getFieldsList())), false);
    }

    /**
     * Returns a schema that leaves out members without a column. By default they make a bad record.
     */
    public JsonDocumentSerializationSchema ignoreUnknownFields() {
        return new JsonDocumentSerializationSchema(declared, true);
    }

    @Override
    public @Nullable List<InputField> declaredFields() {
        return declared;
    }

    @Override
    public List<InputField> fieldsFor(List<TableFieldSchema> table) {
        return InputField.of(table);
    }

    @Override
    public RowEncoder encoder(List<Column> columns, Predicate<Column> wanted) {
        return new JsonEncoder(columns, wanted, ignoreUnknownFields);
    }
}
