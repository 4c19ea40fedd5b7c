package io.github.flink.gcp.connector.perf.job;

import static java.util.Objects.requireNonNull;

import com.google.type.PostalAddress;
import io.github.flink.gcp.connector.bigquery.TableDestination;
import io.github.flink.gcp.connector.bigquery.sink.BigQuerySink;
import io.github.flink.gcp.connector.bigquery.sink.BigQuerySinkBuilder;
import io.github.flink.gcp.connector.bigquery.sink.CdcOptions;
import io.github.flink.gcp.connector.bigquery.sink.WriteMethod;
import io.github.flink.gcp.connector.bigquery.sink.serializer.AvroRecordSerializationSchema;
import io.github.flink.gcp.connector.bigquery.sink.serializer.BigQuerySerializationSchema;
import io.github.flink.gcp.connector.bigquery.sink.serializer.JsonDocumentSerializationSchema;
import io.github.flink.gcp.connector.bigquery.sink.serializer.ProtoMessageSerializationSchema;
import io.github.flink.gcp.connector.bigquery.sink.serializer.RowDataSerializationSchema;
import io.github.flink.gcp.connector.bigquery.source.BigQuerySource;
import io.github.flink.gcp.connector.bigquery.source.serializer.RowDataDeserializationSchema;
import io.github.flink.gcp.connector.perf.Scenario;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.formats.avro.typeutils.GenericRecordAvroTypeInfo;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Appending and reading. Both contenders run with object reuse, or Flink's copy of each row would
 * be most of the cost.
 */
record BigQueryWorkload(Scenario scenario, String endpoint, @Nullable ClientSettings client)
        implements Workload {
    static final TableDestination TABLE = TableDestination.of("acme.shop.orders");

    @Override
    public void addTo(StreamExecutionEnvironment env) {
        env.getConfig().enableObjectReuse();
        RowType type = Orders.type(scenario);
        if (scenario.work().reads()) {
            Source<RowData, ?, ?> source =
                    client != null
                            ? new ClientReadSource(client, scenario)
                            : BigQuerySource.<RowData>builder()
                                    .table(TABLE)
                                    .deserializer(RowDataDeserializationSchema.of(type))
                                    .emulatorEndpoint(endpoint)
                                    .build();
            env.fromSource(
                            source,
                            WatermarkStrategy.noWatermarks(),
                            "source",
                            InternalTypeInfo.of(type))
                    .sinkTo(new DiscardingSink<>());
        } else if (scenario.has(Scenario.Trait.PROTOBUF)) {
            append(
                    env,
                    Orders::message,
                    TypeInformation.of(PostalAddress.class),
                    ProtoMessageSerializationSchema.of(PostalAddress.class));
        } else if (scenario.has(Scenario.Trait.AVRO)) {
            append(
                    env,
                    Orders::record,
                    new GenericRecordAvroTypeInfo(Orders.AVRO),
                    AvroRecordSerializationSchema.of(Orders.AVRO));
        } else if (scenario.has(Scenario.Trait.JSON)) {
            append(env, Orders::json, Types.STRING, JsonDocumentSerializationSchema.of());
        } else {
            append(env, rows(), InternalTypeInfo.of(type), RowDataSerializationSchema.of(type));
        }
    }

    private <T> void append(
            StreamExecutionEnvironment env,
            Generator.Records<T> records,
            TypeInformation<T> type,
            BigQuerySerializationSchema<? super T> schema) {
        DataStream<T> input =
                env.fromSource(
                        new Generator<>(records, scenario.bytes(), 0),
                        WatermarkStrategy.noWatermarks(),
                        "source",
                        type);
        KeySelector<T, String> key = row -> Long.toString(((RowData) row).getLong(0));
        boolean upserts = scenario.has(Scenario.Trait.UPSERTS);
        if (client != null) {
            (upserts ? input.keyBy(key, Types.STRING) : input)
                    .sinkTo(new ClientAppendSink<>(client, scenario));
            return;
        }
        BigQuerySinkBuilder<T> sink =
                BigQuerySink.<T>builder()
                        .table(TABLE)
                        .serializer(schema)
                        .writeMethod(
                                scenario.has(Scenario.Trait.EXACTLY_ONCE)
                                        ? WriteMethod.STORAGE_API_EXACTLY_ONCE
                                        : WriteMethod.STORAGE_API_AT_LEAST_ONCE)
                        .emulatorEndpoint(endpoint);
        input.sinkTo((upserts ? sink.cdcOptions(CdcOptions.of(List.of("id"), key)) : sink).build());
    }

    @Override
    public String columns() {
        return Orders.type(scenario).getFields().stream()
                .map(RowType.RowField::asSerializableString)
                .collect(Collectors.joining(", "));
    }

    @Override
    public Generator.Records<RowData> rows() {
        Scenario shape = scenario;
        return i -> Orders.row(shape, i);
    }

    @Override
    public String tableOptions() {
        return "'connector' = 'bigquery', 'table' = '" + TABLE + "'" + guaranteeOption();
    }

    @Override
    public Sink<RowData> clientSink(SerializationSchema<RowData> unused) {
        return new ClientAppendSink<>(requireNonNull(client), scenario);
    }

    @Override
    public Source<RowData, ?, ?> clientSource(DeserializationSchema<RowData> unused) {
        return new ClientReadSource(requireNonNull(client), scenario);
    }
}
