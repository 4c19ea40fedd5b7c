package io.github.flink.gcp.connector.bigquery;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.github.flink.gcp.connector.bigquery.sink.BigQuerySink;
import io.github.flink.gcp.connector.bigquery.sink.BigQuerySinkBuilder;
import io.github.flink.gcp.connector.bigquery.sink.serializer.BigQuerySerializationSchema;
import io.github.flink.gcp.connector.bigquery.sink.serializer.RowDataSerializationSchema;
import io.github.flink.gcp.connector.bigquery.source.BigQuerySource;
import io.github.flink.gcp.connector.bigquery.source.BigQuerySourceBuilder;
import io.github.flink.gcp.connector.bigquery.source.serializer.BigQueryDeserializationSchema;
import io.github.flink.gcp.connector.testing.RecordedMetrics;
import io.github.flink.gcp.connector.testing.WriterHarness;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.bigquery.FakeBigQuery;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

/** A dataset on the fake. */
@ExtendWith(FakeGoogleCloudExtension.class)
public abstract class DatasetTest {
    protected static final String ORDERS = "acme.shop.orders";

    protected FakeGoogleCloud cloud;
    protected FakeBigQuery bigQuery;

    @BeforeEach
    void createDataset(FakeGoogleCloud fake) {
        cloud = fake;
        bigQuery = fake.bigQuery();
        bigQuery.createDataset("acme.shop");
    }

    protected static RowType rowType(String fields) {
        return (RowType)
                LogicalTypeParser.parse("ROW<" + fields + ">", DatasetTest.class.getClassLoader());
    }

    protected <T> BigQuerySinkBuilder<T> anyTable(BigQuerySerializationSchema<? super T> schema) {
        return BigQuerySink.<T>builder()
                .serializer(schema)
                .emulatorEndpoint(cloud.endpoint())
                .emulatorRestEndpoint(bigQuery.restEndpoint());
    }

    protected <T> BigQuerySinkBuilder<T> sink(BigQuerySerializationSchema<? super T> schema) {
        return this.<T>anyTable(schema).table(TableDestination.of(ORDERS));
    }

    /** Writes a number to the column id, beside a padding. */
    protected static BigQuerySerializationSchema<Long> ids(int padding) {
        return RowDataSerializationSchema.of(rowType("id BIGINT, note STRING"))
                .from(id ->
                        GenericRowData.of(
                                id,
                                StringData.fromString("x".repeat(id < 0 ? padding + 1 : padding))));
    }

    protected <T> BigQuerySourceBuilder<T> source(BigQueryDeserializationSchema<T> schema) {
        return BigQuerySource.<T>builder()
                .table(TableDestination.of(ORDERS))
                .deserializer(schema)
                .emulatorEndpoint(cloud.endpoint())
                .emulatorRestEndpoint(bigQuery.restEndpoint());
    }

    protected static List<Long> range(long from, long to) {
        return LongStream.range(from, to).boxed().toList();
    }

    @CanIgnoreReturnValue
    protected static <T> RecordedMetrics write(BigQuerySinkBuilder<T> sink, List<T> records)
            throws Exception {
        try (WriterHarness<T> writer = new WriterHarness<>(sink.build())) {
            writer.writeAndFlush(records);
            return writer.metrics;
        }
    }

    protected void assertEachIdOnce(long count) {
        assertThat(bigQuery.table(ORDERS).column("id").stream().sorted().toList())
                .isEqualTo(range(0, count));
    }

    protected String endpoints() {
        return "'emulator-endpoint' = '%s', 'emulator-rest-endpoint' = '%s'"
                .formatted(cloud.endpoint(), bigQuery.restEndpoint());
    }
}
