package io.github.flink.gcp.connector.perf.job;

import com.google.api.gax.core.NoCredentialsProvider;
import com.google.cloud.bigquery.storage.v1.BQTableSchemaToProtoDescriptor;
import com.google.cloud.bigquery.storage.v1.BigDecimalByteStringEncoder;
import com.google.cloud.bigquery.storage.v1.JsonToProtoMessage;
import com.google.cloud.bigquery.storage.v1.ProtoRows;
import com.google.cloud.bigquery.storage.v1.ProtoSchemaConverter;
import com.google.cloud.bigquery.storage.v1.StreamWriter;
import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.cloud.bigquery.storage.v1.TableSchema;
import com.google.protobuf.Descriptors;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import com.google.type.PostalAddress;
import io.github.flink.gcp.connector.perf.Scenario;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.avro.generic.GenericRecord;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.RowData;

/**
 * The baseline for appending: Google's StreamWriter on the default stream, with a converter written
 * for this one table.
 */
record ClientAppendSink<T>(ClientSettings settings, Scenario scenario) implements Sink<T> {
    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
        boolean upserts = scenario.has(Scenario.Trait.UPSERTS);
        boolean nested = scenario.has(Scenario.Trait.NESTED);
        TableSchema.Builder columns = Orders.schema(scenario).toBuilder();
        for (String name :
                upserts ? List.of("_CHANGE_TYPE", "_CHANGE_SEQUENCE_NUMBER") : List.<String>of()) {
            columns.addFieldsBuilder()
                    .setName(name)
                    .setType(TableFieldSchema.Type.STRING)
                    .setMode(TableFieldSchema.Mode.NULLABLE);
        }
        TableSchema schema = columns.build();
        Descriptor descriptor;
        try {
            descriptor =
                    scenario.has(Scenario.Trait.PROTOBUF)
                            ? PostalAddress.getDescriptor()
                            : BQTableSchemaToProtoDescriptor.convertBQTableSchemaToProtoDescriptor(
                                    schema);
        } catch (Descriptors.DescriptorValidationException e) {
            throw new IOException(e);
        }
        FieldDescriptor[] fields = descriptor.getFields().toArray(new FieldDescriptor[0]);
        Descriptor inner = nested ? fields[0].getMessageType() : descriptor;
        FieldDescriptor[] innerFields = inner.getFields().toArray(new FieldDescriptor[0]);
        StreamWriter stream =
                StreamWriter.newBuilder(BigQueryWorkload.TABLE + "/streams/_default")
                        .setWriterSchema(ProtoSchemaConverter.convert(descriptor))
                        .setEndpoint(settings.endpoint())
                        .setChannelProvider(settings.channels())
                        .setCredentialsProvider(NoCredentialsProvider.create())
                        .build();
        FutureWindow window = new FutureWindow(settings.get("window"));
        int batch = settings.get("batch") * 100 / scenario.bytes();
        return new SinkWriter<>() {
            private ProtoRows.Builder rows = ProtoRows.newBuilder();
            private long changes;

            private Message convertRow(RowData row) {
                DynamicMessage.Builder message = DynamicMessage.newBuilder(descriptor);
                if (nested) {
                    message.setField(fields[0], convertStruct(row.getRow(0, Orders.WIDTH)));
                    ArrayData more = row.getArray(1);
                    for (int i = 0; i < more.size(); i++) {
                        message.addRepeatedField(
                                fields[1], convertStruct(more.getRow(i, Orders.WIDTH)));
                    }
                    return message.buildPartial();
                }
                for (int first = 0; first < row.getArity(); first += Orders.WIDTH) {
                    fill(message, row, fields, first);
                }
                if (upserts) {
                    message.setField(fields[Orders.WIDTH], "UPSERT")
                            .setField(fields[Orders.WIDTH + 1], Long.toHexString(++changes));
                }
                return message.buildPartial();
            }

            private Message convertStruct(RowData row) {
                DynamicMessage.Builder message = DynamicMessage.newBuilder(inner);
                fill(message, row, innerFields, 0);
                return message.buildPartial();
            }

            @Override
            public void write(T element, Context unused) throws IOException, InterruptedException {
                Message message =
                        element instanceof Message own
                                ? own
                                : element instanceof RowData row
                                        ? convertRow(row)
                                        : element instanceof GenericRecord record
                                                ? convert(record, descriptor, fields)
                                                : JsonToProtoMessage.INSTANCE.convertToProtoMessage(
                                                        descriptor,
                                                        schema,
                                                        new org.json.JSONObject((String) element),
                                                        false);
                if (rows.addSerializedRows(message.toByteString()).getSerializedRowsCount()
                        == batch) {
                    send();
                }
            }

            private void send() throws IOException, InterruptedException {
                window.add(stream.append(rows.build()));
                rows = ProtoRows.newBuilder();
            }

            @Override
            public void flush(boolean endOfInput) throws IOException, InterruptedException {
                if (rows.getSerializedRowsCount() > 0) {
                    send();
                }
                window.drain();
            }

            @Override
            public void close() {
                stream.close();
            }
        };
    }

    private static void fill(
            DynamicMessage.Builder message, RowData row, FieldDescriptor[] fields, int at) {
        message.setField(fields[at], row.getLong(at))
                .setField(fields[at + 1], row.getLong(at + 1))
                .setField(fields[at + 2], (long) row.getInt(at + 2))
                .setField(fields[at + 3], row.getBoolean(at + 3))
                .setField(fields[at + 4], row.getDouble(at + 4))
                .setField(
                        fields[at + 5],
                        BigDecimalByteStringEncoder.encodeToNumericByteString(
                                row.getDecimal(at + 5, 10, 2).toBigDecimal()))
                .setField(fields[at + 6], Orders.micros(row.getTimestamp(at + 6, 6)))
                .setField(fields[at + 7], row.getInt(at + 7))
                .setField(fields[at + 8], row.getString(at + 8).toString())
                .setField(fields[at + 9], row.getString(at + 9).toString());
    }

    private static Message convert(
            GenericRecord record, Descriptor type, FieldDescriptor[] fields) {
        DynamicMessage.Builder message = DynamicMessage.newBuilder(type);
        for (int i = 0; i < fields.length; i++) {
            Object value = record.get(i);
            message.setField(
                    fields[i],
                    value instanceof ByteBuffer decimal
                            ? BigDecimalByteStringEncoder.encodeToNumericByteString(
                                    ClientReadSource.numeric(decimal))
                            : value);
        }
        return message.buildPartial();
    }
}
