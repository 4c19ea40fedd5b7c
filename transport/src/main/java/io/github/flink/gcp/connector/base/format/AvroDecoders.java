package io.github.flink.gcp.connector.base.format;

import io.github.flink.gcp.connector.base.PrivateFields;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.util.Collector;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The instances of Flink's {@code AvroDeserializationSchema} within a schema. Each keeps one
 * buffered decoder, so bytes that a payload leaves unread would be decoded as the next payload.
 * They are reached by reflection, since Flink offers no accessor and may have relocated Avro. Not
 * thread-safe.
 */
@Internal
public final class AvroDecoders {
    private static final String SCHEMA_CLASS =
            "org.apache.flink.formats.avro.AvroDeserializationSchema";

    /** How many schemas may wrap one another. */
    private static final int MAX_DEPTH = 5;

    private final List<AvroSchema> schemas = new ArrayList<>();

    private AvroDecoders() {}

    /** Searches {@code schema}, which is open, and the deserialization schemas in its fields. */
    public static AvroDecoders find(Object schema) {
        AvroDecoders decoders = new AvroDecoders();
        decoders.search(schema, MAX_DEPTH);
        return decoders;
    }

    private void search(Object schema, int remainingDepth) {
        if (listAvroFields(schema).findAny().isPresent()) {
            schemas.add(new AvroSchema(schema));
        } else if (remainingDepth > 0) {
            PrivateFields.readAll(schema, DeserializationSchema.class)
                    .forEach(nested -> search(nested, remainingDepth - 1));
        }
    }

    private static Stream<Field> listAvroFields(Object schema) {
        return PrivateFields.list(schema.getClass())
                .filter(field -> field.getDeclaringClass().getName().equals(SCHEMA_CLASS));
    }

    boolean hasJsonEncoding() {
        return schemas.stream().anyMatch(schema -> schema.jsonEncoded);
    }

    boolean isEmpty() {
        return schemas.isEmpty();
    }

    /**
     * Runs {@code decoding}, and throws if it emits a record and leaves bytes unread. A schema that
     * emits nothing may have caught the decoder's exception to skip the payload. In no case do
     * bytes reach the next call.
     */
    public <T> void decodeWhole(
            ThrowingConsumer<Collector<T>, IOException> decoding, Collector<T> out)
            throws IOException {
        if (schemas.isEmpty()) {
            decoding.accept(out);
            return;
        }
        TrackingCollector<T> tracking = new TrackingCollector<>(out);
        boolean whole = false;
        try {
            decoding.accept(tracking);
            whole = !hasUnreadBytes();
        } finally {
            if (!whole) {
                schemas.forEach(AvroSchema::reset);
            }
        }
        BadRecordException.require(
                whole || !tracking.hasEmitted,
                "bytes follow the last field of its Avro record. The schema must have all of the writer's fields");
    }

    private boolean hasUnreadBytes() throws IOException {
        for (AvroSchema schema : schemas) {
            if (schema.hasUnreadBytes()) {
                return true;
            }
        }
        return false;
    }

    private static final class TrackingCollector<T> implements Collector<T> {
        private final Collector<T> out;
        private boolean hasEmitted;

        TrackingCollector(Collector<T> out) {
            this.out = out;
        }

        @Override
        public void collect(T record) {
            hasEmitted = true;
            out.collect(record);
        }

        @Override
        public void close() {}
    }

    private static final class AvroSchema {
        private final Object schema;
        private final Field decoderField;
        private final Field datumReaderField;
        private final boolean jsonEncoded;
        private @Nullable Method inputStreamMethod;

        AvroSchema(Object schema) {
            this.schema = schema;
            this.decoderField = getField("decoder");
            this.datumReaderField = getField("datumReader");
            this.jsonEncoded =
                    PrivateFields.read(getField("encoding"), schema) instanceof Enum<?> encoding
                            && encoding.name().equals("JSON");
        }

        private Field getField(String name) {
            return listAvroFields(schema)
                    .filter(field -> field.getName().equals(name))
                    .findFirst()
                    .orElseThrow(() -> new LinkageError(SCHEMA_CLASS + " has no field " + name));
        }

        boolean hasUnreadBytes() throws IOException {
            Object decoder = PrivateFields.read(decoderField, schema);
            if (decoder == null || jsonEncoded) {
                return false;
            }
            try {
                if (inputStreamMethod == null) {
                    inputStreamMethod =
                            Class.forName(
                                            decoderField.getType().getPackageName()
                                                    + ".BinaryDecoder",
                                            false,
                                            decoder.getClass().getClassLoader())
                                    .getMethod("inputStream");
                }
                return ((InputStream) inputStreamMethod.invoke(decoder)).read() >= 0;
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("Cannot inspect " + decoder.getClass().getName(), e);
            }
        }

        /** Without a datum reader, the schema creates a new decoder at its next use. */
        void reset() {
            try {
                datumReaderField.set(schema, null);
                decoderField.set(schema, null);
            } catch (IllegalAccessException e) {
                throw new LinkageError("Cannot reset " + SCHEMA_CLASS, e);
            }
        }
    }
}
