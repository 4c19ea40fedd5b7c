package io.github.flink.gcp.connector.bigquery.sink.serializer;

import static java.util.Objects.requireNonNull;

import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import io.github.flink.gcp.connector.bigquery.sink.columns.Column;
import io.github.flink.gcp.connector.bigquery.sink.columns.InputField;
import io.github.flink.gcp.connector.bigquery.sink.columns.RowEncoder;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * Turns a record into a row. Start from {@link RowDataSerializationSchema}, {@link
 * ProtoMessageSerializationSchema}, {@link AvroRecordSerializationSchema} or {@link
 * JsonDocumentSerializationSchema}. Fields go to the columns of the same name, in any letter case.
 *
 * @param <T> the record type
 */
@PublicEvolving
public abstract class BigQuerySerializationSchema<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Turns a record of your own type into one that a schema takes. */
    @PublicEvolving
    @FunctionalInterface
    public interface Converter<R, T> extends Serializable {
        /**
         * Returns null to skip the record. If this throws, the record goes to the failure handler.
         */
        @Nullable T convert(R element) throws IOException;
    }

    BigQuerySerializationSchema() {}

    /** Returns a schema for records of another type. */
    public final <R> BigQuerySerializationSchema<R> from(
            Converter<? super R, ? extends T> converter) {
        return new Converted<>(this, requireNonNull(converter, "converter"));
    }

    /**
     * Returns the fields from which a table is created or widened, or null if they are not known.
     */
    @Internal
    public abstract @Nullable List<InputField> declaredFields();

    /** Returns the fields that are written to a table with these columns. */
    @Internal
    public List<InputField> fieldsFor(List<TableFieldSchema> table) {
        return requireNonNull(declaredFields());
    }

    /** Returns what an encoder takes for a record, or null to skip it. */
    @Internal
    public @Nullable Object input(T element) throws IOException {
        return element;
    }

    /**
     * Returns an encoder for one column per field, which never looks at the fields not {@code
     * wanted}.
     */
    @Internal
    public abstract RowEncoder encoder(List<Column> columns, Predicate<Column> wanted);

    private static final class Converted<R, T> extends BigQuerySerializationSchema<R> {
        private static final long serialVersionUID = 1L;
        private final BigQuerySerializationSchema<T> schema;
        private final Converter<? super R, ? extends T> converter;

        Converted(
                BigQuerySerializationSchema<T> schema,
                Converter<? super R, ? extends T> converter) {
            this.schema = schema;
            this.converter = converter;
        }

        @Override
        public @Nullable List<InputField> declaredFields() {
            return schema.declaredFields();
        }

        @Override
        public List<InputField> fieldsFor(List<TableFieldSchema> table) {
            return schema.fieldsFor(table);
        }

        @Override
        public @Nullable Object input(R element) throws IOException {
            T converted = converter.convert(element);
            return converted == null ? null : schema.input(converted);
        }

        @Override
        public RowEncoder encoder(List<Column> columns, Predicate<Column> wanted) {
            return schema.encoder(columns, wanted);
        }
    }
}
