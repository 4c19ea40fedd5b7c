package io.github.flink.gcp.connector.perf.job;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.cloud.bigquery.storage.v1.TableSchema;
import com.google.type.PostalAddress;
import io.github.flink.gcp.connector.bigquery.sink.columns.InputField;
import io.github.flink.gcp.connector.bigquery.sink.columns.SchemaDesign;
import io.github.flink.gcp.connector.bigquery.sink.serializer.ProtoMessageSerializationSchema;
import io.github.flink.gcp.connector.bigquery.sink.serializer.RowDataSerializationSchema;
import io.github.flink.gcp.connector.perf.Scenario;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/**
 * The table of the BigQuery scenarios: ten columns of about 100 bytes, in each form that a job can
 * have it.
 */
public final class Orders {
    private static final String COLUMNS =
            "id BIGINT, customer BIGINT, items INT, paid BOOLEAN, weight DOUBLE, price DECIMAL(10, 2),"
                    + " placed TIMESTAMP_LTZ(6), due DATE, city STRING, note STRING";

    static final RowType TYPE =
            (RowType)
                    LogicalTypeParser.parse("ROW<" + COLUMNS + ">", Orders.class.getClassLoader());

    /** As the Read API describes it. */
    public static final Schema AVRO =
            new Schema.Parser()
                    .parse(
                            """
                            {"type": "record", "name": "__root__", "fields": [
                              {"name": "id", "type": ["null", "long"]},
                              {"name": "customer", "type": ["null", "long"]},
                              {"name": "items", "type": ["null", "long"]},
                              {"name": "paid", "type": ["null", "boolean"]},
                              {"name": "weight", "type": ["null", "double"]},
                              {"name": "price", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 9}]},
                              {"name": "placed", "type": ["null", {"type": "long", "logicalType": "timestamp-micros"}]},
                              {"name": "due", "type": ["null", {"type": "int", "logicalType": "date"}]},
                              {"name": "city", "type": ["null", "string"]},
                              {"name": "note", "type": ["null", "string"]}]}\
                            """);

    static final int WIDTH = 10;

    private Orders() {}

    /** Returns how many times a scenario's table has the ten columns side by side. */
    public static int copies(Scenario scenario) {
        return scenario.has(Scenario.Trait.WIDE) ? 20 : 1;
    }

    static RowType type(Scenario scenario) {
        if (scenario.has(Scenario.Trait.NESTED)) {
            return RowType.of(TYPE, new ArrayType(TYPE));
        }
        return copies(scenario) == 1
                ? TYPE
                : RowType.of(
                        IntStream.range(0, WIDTH * copies(scenario))
                                .mapToObj(i -> TYPE.getTypeAt(i % WIDTH))
                                .toArray(LogicalType[]::new));
    }

    public static Schema avro(Scenario scenario) {
        List<String> names = type(scenario).getFieldNames();
        return Schema.createRecord(
                AVRO.getName(),
                null,
                null,
                false,
                IntStream.range(0, names.size())
                        .mapToObj(i ->
                                new Schema.Field(
                                        names.get(i), AVRO.getFields().get(i % WIDTH).schema()))
                        .toList());
    }

    static RowData row(Scenario scenario, int i) {
        if (scenario.has(Scenario.Trait.NESTED)) {
            return GenericRowData.of(
                    row(i), new GenericArrayData(new Object[] {row(i + 1), row(i + 2)}));
        }
        return GenericRowData.of(
                IntStream.range(0, WIDTH * copies(scenario))
                        .mapToObj(field -> row(i + field / WIDTH).getField(field % WIDTH))
                        .toArray());
    }

    /** Returns the columns of the table that a scenario writes. */
    public static TableSchema schema(Scenario scenario) {
        List<InputField> fields =
                scenario.has(Scenario.Trait.PROTOBUF)
                        ? ProtoMessageSerializationSchema.of(PostalAddress.class).declaredFields()
                        : RowDataSerializationSchema.of(type(scenario)).declaredFields();
        return TableSchema.newBuilder()
                .addAllFields(new SchemaDesign(Map.of(), Set.of(), false).create(fields))
                .build();
    }

    /** Its texts are bytes, as they are when a row comes from the network or a format. */
    static GenericRowData row(int i) {
        return GenericRowData.of(
                1_000_000_000L + i,
                7919L * i,
                i % 50,
                i % 3 == 0,
                i * 0.37,
                DecimalData.fromUnscaledLong(199 + 31L * i, 10, 2),
                TimestampData.fromEpochMillis(1_800_000_000_000L + i, 1000),
                20_000 + i % 400,
                StringData.fromBytes((i % 2 == 0 ? "Zürich" : "Amsterdam").getBytes(UTF_8)),
                StringData.fromBytes(Payloads.letters(40, i).getBytes(UTF_8)));
    }

    public static GenericRecord record(int i) {
        RowData row = row(i);
        List<Object> values =
                List.of(
                        row.getLong(0),
                        row.getLong(1),
                        (long) row.getInt(2),
                        row.getBoolean(3),
                        row.getDouble(4),
                        ByteBuffer.wrap(
                                row.getDecimal(5, 10, 2)
                                        .toBigDecimal()
                                        .movePointRight(9)
                                        .toBigInteger()
                                        .toByteArray()),
                        micros(row.getTimestamp(6, 6)),
                        row.getInt(7),
                        row.getString(8).toString(),
                        row.getString(9).toString());
        GenericRecord record = new GenericData.Record(AVRO);
        IntStream.range(0, values.size()).forEach(field -> record.put(field, values.get(field)));
        return record;
    }

    static long micros(TimestampData time) {
        return time.getMillisecond() * 1000 + time.getNanoOfMillisecond() / 1000;
    }

    static String json(int i) {
        RowData row = row(i);
        return """
        {"id":%d,"customer":%d,"items":%d,"paid":%b,"weight":%s,"price":"%s","placed":"%s","due":"%s","city":"%s","note":"%s"}\
        """
                .formatted(
                        row.getLong(0),
                        row.getLong(1),
                        row.getInt(2),
                        row.getBoolean(3),
                        row.getDouble(4),
                        row.getDecimal(5, 10, 2),
                        row.getTimestamp(6, 6).toInstant(),
                        LocalDate.ofEpochDay(row.getInt(7)),
                        row.getString(8),
                        row.getString(9));
    }

    /**
     * A generated message of eleven fields. None is empty, so its own bytes are a right row for the
     * baseline.
     */
    static PostalAddress message(int i) {
        return PostalAddress.newBuilder()
                .setRevision(i + 1)
                .setRegionCode("CH")
                .setLanguageCode("de")
                .setPostalCode("8" + i)
                .setSortingCode("A")
                .setAdministrativeArea("ZH")
                .setLocality("Zürich")
                .setSublocality("Wiedikon")
                .addAddressLines(Payloads.letters(25, i))
                .addRecipients(Payloads.letters(12, -i))
                .setOrganization("Acme")
                .build();
    }
}
