package io.github.flink.gcp.connector.perf.job;

import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.base.options.ConnectorBuilder;
import io.github.flink.gcp.connector.perf.Scenario;
import io.github.flink.gcp.connector.pubsub.deadletter.PubSubDeadLetterQueue;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSink;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSinkBuilder;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import io.github.flink.gcp.connector.pubsub.source.Deduplication;
import io.github.flink.gcp.connector.pubsub.source.OrderingMode;
import io.github.flink.gcp.connector.pubsub.source.PubSubSource;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceBuilder;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Publishing and pulling. */
record PubSubWorkload(Scenario scenario, String endpoint, @Nullable ClientSettings client)
        implements Workload {
    static final List<TopicDestination> TOPICS =
            IntStream.range(0, 1000)
                    .mapToObj(i -> TopicDestination.of("acme", "clicks-" + i))
                    .toList();
    static final TopicDestination TOPIC = TOPICS.get(0);
    static final SubscriptionDestination SUBSCRIPTION =
            SubscriptionDestination.of("acme", "clicks");

    @Override
    public void addTo(StreamExecutionEnvironment env) {
        if (scenario.work() == Scenario.Work.PULL) {
            (client == null ? pull(env) : pullWith(client, env)).sinkTo(new DiscardingSink<>());
        } else {
            Workload.texts(env, scenario)
                    .sinkTo(
                            client == null
                                    ? sink()
                                    : new ClientPublishSink<>(
                                            client, scenario, new SimpleStringSchema()));
        }
    }

    private DataStream<String> pull(StreamExecutionEnvironment env) {
        return scenario.has(Scenario.Trait.DEDUPLICATED)
                ? Deduplication.byMessageId()
                        .within(FirstOfEachId.WINDOW)
                        .fromSource(env, source(), WatermarkStrategy.noWatermarks(), "source")
                : Workload.read(env, source());
    }

    private DataStream<String> pullWith(ClientSettings settings, StreamExecutionEnvironment env) {
        DeserializationSchema<String> texts = Payloads.texts(scenario);
        if (scenario.has(Scenario.Trait.DEDUPLICATED)) {
            return env.fromSource(
                            new ClientPullSource<>(
                                    settings,
                                    scenario,
                                    texts,
                                    (message, text) -> Tuple2.of(message.getMessageId(), text)),
                            WatermarkStrategy.noWatermarks(),
                            "source",
                            Types.<Tuple2<String, String>>TUPLE(Types.STRING, Types.STRING))
                    .keyBy(record -> record.f0, Types.STRING)
                    .process(new FirstOfEachId());
        }
        return env.fromSource(
                new ClientPullSource<String, String>(
                        settings, scenario, texts, (message, text) -> text),
                scenario.has(Scenario.Trait.EVENT_TIME)
                        ? WatermarkStrategy.forBoundedOutOfOrderness(Duration.ofSeconds(5))
                        : WatermarkStrategy.noWatermarks(),
                "source",
                Types.STRING);
    }

    @Override
    public String tableOptions() {
        return "'connector' = 'pubsub', 'format' = '%s', 'topic' = '%s', 'subscription' = '%s'"
                .formatted(Payloads.getFormat(scenario), TOPIC, SUBSCRIPTION);
    }

    @Override
    public Generator.Records<RowData> rows() {
        return scenario.has(Scenario.Trait.CHANGELOG)
                ? Payloads.createChanges(scenario)
                : Workload.super.rows();
    }

    @Override
    public String columns() {
        return Payloads.COLUMNS
                + (scenario.has(Scenario.Trait.CHANGELOG) ? ", PRIMARY KEY (id) NOT ENFORCED" : "");
    }

    @Override
    public Sink<RowData> clientSink(SerializationSchema<RowData> json) {
        return new ClientPublishSink<>(requireNonNull(client), scenario, json);
    }

    @Override
    public Source<RowData, ?, ?> clientSource(DeserializationSchema<RowData> json) {
        return new ClientPullSource<RowData, RowData>(
                requireNonNull(client), scenario, json, (message, row) -> row);
    }

    PubSubSource<String> source() {
        PubSubSourceBuilder<String> source =
                connect(PubSubSource.<String>builder())
                        .subscription(SUBSCRIPTION)
                        .deserializer(
                                PubSubDeserializationSchema.payload(Payloads.texts(scenario)));
        if (scenario.has(Scenario.Trait.ORDERING_KEYS)) {
            source.orderingMode(OrderingMode.PER_KEY);
        }
        if (scenario.has(Scenario.Trait.EVENT_TIME)) {
            source.timestampAttribute("at").withSourceWatermarks();
        }
        if (scenario.has(Scenario.Trait.DEDUPLICATED)) {
            // Ids expire behind the source's progress, which must be as close as the short window.
            source.maxDeliveryPause(Duration.ofSeconds(1));
        }
        if (scenario.has(Scenario.Trait.DEAD_LETTERS)) {
            source.deadLetterQueue(
                    PubSubDeadLetterQueue.builder()
                            .topic(TOPIC)
                            .emulatorEndpoint(endpoint)
                            .build());
        }
        return source.build();
    }

    private <B extends ConnectorBuilder<B>> B connect(B builder) {
        return scenario.has(Scenario.Trait.TLS)
                ? builder.endpoint(endpoint).serviceAccountKeyFile(System.getProperty(Job.KEY_FILE))
                : builder.emulatorEndpoint(endpoint);
    }

    Sink<String> sink() {
        PubSubSerializationSchema<String> schema =
                PubSubSerializationSchema.payload(new SimpleStringSchema());
        if (scenario.has(Scenario.Trait.ATTRIBUTES)) {
            schema = schema.withAttributes(Payloads::attributes);
        }
        if (scenario.has(Scenario.Trait.ORDERING_KEYS)) {
            schema =
                    schema.withOrderingKey(
                            scenario.has(Scenario.Trait.MANY_KEYS)
                                    ? text -> Payloads.nextOfManyKeys()
                                    : Payloads::orderingKey);
        }
        PubSubSinkBuilder<String> sink = connect(PubSubSink.<String>builder()).serializer(schema);
        if (scenario.has(Scenario.Trait.MANY_DESTINATIONS)) {
            sink.destinationResolver((text, context) -> TOPICS.get(Payloads.nextOf(TOPICS.size())));
        } else {
            sink.topic(TOPIC);
        }
        return (scenario.has(Scenario.Trait.DEDUPLICATED) ? sink.idAttribute("id") : sink).build();
    }
}
