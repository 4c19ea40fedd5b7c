package io.github.flink.gcp.connector.pubsub;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flink.gcp.connector.pubsub.sink.PubSubSink;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import io.github.flink.gcp.connector.pubsub.source.Deduplication;
import io.github.flink.gcp.connector.pubsub.source.OrderingMode;
import io.github.flink.gcp.connector.pubsub.source.PubSubSource;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionCreateOptions;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.testing.Jobs;
import io.github.flink.gcp.connector.testing.Trouble;
import io.github.flink.gcp.connector.testing.WriterHarness;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/**
 * Numbers go through our sink and our source under ten ordering keys, and each must come once and
 * in turn.
 */
final class OrderedRelay {
    static final int KEYS = 10;

    private static final Map<Long, Long> LAST = new ConcurrentHashMap<>();
    private static final List<String> VIOLATIONS = new CopyOnWriteArrayList<>();

    private final Jobs jobs;
    private final String endpoint;

    OrderedRelay(Jobs jobs, String endpoint) {
        this.jobs = jobs;
        this.endpoint = endpoint;
        LAST.clear();
        VIOLATIONS.clear();
    }

    void publish(long from, long to) throws Exception {
        try (WriterHarness<String> writer =
                new WriterHarness<>(
                        PubSubSink.<String>builder()
                                .topic(TopicDestination.of("acme", "clicks"))
                                .serializer(
                                        PubSubSerializationSchema.payload(new SimpleStringSchema())
                                                .withOrderingKey(number ->
                                                        "k" + Long.parseLong(number) % KEYS))
                                .idAttribute("id")
                                .emulatorEndpoint(endpoint)
                                .build())) {
            writer.writeAndFlush(LongStream.range(from, to).mapToObj(Long::toString).toList());
        }
    }

    JobClient read(OrderingMode mode) throws Exception {
        PubSubSource<String> source =
                PubSubSource.<String>builder()
                        .subscription(
                                SubscriptionDestination.of("acme", "ordered"),
                                SubscriptionCreateOptions.builder()
                                        .topic(TopicDestination.of("acme", "clicks"))
                                        .build())
                        .orderingMode(mode)
                        .ackLease(Duration.ofSeconds(10))
                        .deserializer(PubSubDeserializationSchema.payload(new SimpleStringSchema()))
                        .emulatorEndpoint(endpoint)
                        .build();
        StreamExecutionEnvironment env = jobs.env();
        Deduplication.byAttribute("id")
                .fromSource(env, source, WatermarkStrategy.noWatermarks(), "numbers")
                .map(new Trouble<>(), Types.STRING)
                .uid("trouble")
                .keyBy(number -> Long.parseLong(number) % KEYS, Types.LONG)
                .process(new InTurn())
                .uid("check")
                .sinkTo(new DiscardingSink<>());
        return jobs.start(env);
    }

    boolean hasReached(long end) {
        assertThat(VIOLATIONS).isEmpty();
        return LAST.size() == KEYS && LAST.values().stream().allMatch(last -> last >= end - KEYS);
    }

    private static final class InTurn extends KeyedProcessFunction<Long, String, String> {
        private static final long serialVersionUID = 1L;

        @Override
        public void processElement(String text, Context context, Collector<String> out)
                throws IOException {
            ValueState<Long> next =
                    getRuntimeContext().getState(new ValueStateDescriptor<>("next", Types.LONG));
            long number = Long.parseLong(text);
            if (number != Objects.requireNonNullElse(next.value(), context.getCurrentKey())) {
                VIOLATIONS.add(number + " came for " + next.value());
            }
            next.update(number + KEYS);
            LAST.put(context.getCurrentKey(), number);
        }
    }
}
