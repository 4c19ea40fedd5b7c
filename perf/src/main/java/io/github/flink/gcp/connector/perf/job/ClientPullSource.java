package io.github.flink.gcp.connector.perf.job;

import static java.util.Objects.requireNonNull;

import com.google.api.gax.batching.FlowControlSettings;
import com.google.cloud.pubsub.v1.AckReplyConsumer;
import com.google.cloud.pubsub.v1.MessageReceiver;
import com.google.cloud.pubsub.v1.Publisher;
import com.google.cloud.pubsub.v1.Subscriber;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.perf.Scenario;
import java.io.IOException;
import java.io.Serializable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiFunction;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.util.Collector;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/** The baseline for pulling: Google's Subscriber, acknowledging when a checkpoint completes. */
final class ClientPullSource<T, R> extends LocalSource<R> {
    private static final long serialVersionUID = 1L;
    private static final long MOST_BYTES_OUTSTANDING = 1L << 30;

    private record Received(PubsubMessage message, AckReplyConsumer reply) {}

    /** Makes the output of a message and its record. */
    interface Label<T, R> extends BiFunction<PubsubMessage, T, R>, Serializable {}

    private final Label<T, R> label;
    private final ClientSettings settings;
    private final Scenario scenario;
    private final DeserializationSchema<T> schema;

    ClientPullSource(
            ClientSettings settings,
            Scenario scenario,
            DeserializationSchema<T> schema,
            Label<T, R> label) {
        this.label = label;
        this.settings = settings;
        this.scenario = scenario;
        this.schema = schema;
    }

    @Override
    @SuppressWarnings("NullAway") // The schemas of the benchmarks use no context.
    public SourceReader<R, NumberSequenceSplit> createReader(SourceReaderContext context)
            throws Exception {
        schema.open(null);
        return new Reader();
    }

    private final class Reader extends LocalReader<R> implements MessageReceiver, Collector<T> {
        private final Queue<Received> queue = new ConcurrentLinkedQueue<>();
        private final TreeMap<Long, List<AckReplyConsumer>> byCheckpoint = new TreeMap<>();
        private List<AckReplyConsumer> emitted = new ArrayList<>();
        private volatile CompletableFuture<Void> available = new CompletableFuture<>();
        private final boolean timed = scenario.has(Scenario.Trait.EVENT_TIME);
        private final FutureWindow letters = new FutureWindow(100_000);
        private @Nullable Publisher deadLetters;
        private PubsubMessage message = PubsubMessage.getDefaultInstance();
        private @Nullable ReaderOutput<R> output;
        private long timestamp;

        @Override
        public void start() {
            long window =
                    Math.min(settings.get("window"), MOST_BYTES_OUTSTANDING / scenario.bytes());
            Subscriber.newBuilder(PubSubWorkload.SUBSCRIPTION.toString(), this)
                    .setEndpoint(settings.endpoint())
                    .setChannelProvider(settings.channels())
                    .setCredentialsProvider(() -> settings.credentials().getCredentials())
                    .setExecutorProvider(settings.threads())
                    .setParallelPullCount(settings.get("streams"))
                    .setFlowControlSettings(
                            FlowControlSettings.newBuilder()
                                    .setMaxOutstandingElementCount(window)
                                    .build())
                    .build()
                    .startAsync();
        }

        @Override
        public void receiveMessage(PubsubMessage message, AckReplyConsumer reply) {
            queue.add(new Received(message, reply));
            if (!available.isDone()) {
                available.complete(null);
            }
        }

        @Override
        public InputStatus pollNext(ReaderOutput<R> target)
                throws IOException, InterruptedException {
            Received next = queue.poll();
            if (next == null) {
                if (available.isDone()) {
                    available = new CompletableFuture<>();
                }
                return queue.isEmpty() ? InputStatus.NOTHING_AVAILABLE : InputStatus.MORE_AVAILABLE;
            }
            output = target;
            message = next.message;
            timestamp =
                    timed
                            ? Long.parseLong(message.getAttributesOrThrow("at"))
                            : Timestamps.toMillis(message.getPublishTime());
            try {
                schema.deserialize(message.getData().toByteArray(), this);
            } catch (IllegalArgumentException e) {
                publishDeadLetter(e);
            }
            emitted.add(next.reply);
            return InputStatus.MORE_AVAILABLE;
        }

        private void publishDeadLetter(Exception error) throws IOException, InterruptedException {
            if (deadLetters == null) {
                deadLetters = ClientPublishSink.publishers(settings, 1, 1000, false).get(0);
            }
            letters.add(
                    deadLetters.publish(
                            PubsubMessage.newBuilder()
                                    .setData(message.toByteString())
                                    .putAllAttributes(
                                            Map.of(
                                                    "dlq-connector",
                                                    "pubsub",
                                                    "dlq-destination",
                                                    PubSubWorkload.SUBSCRIPTION.toString(),
                                                    "dlq-error",
                                                    error.toString(),
                                                    "dlq-timestamp",
                                                    Instant.now().toString(),
                                                    "dlq-subtask",
                                                    "0"))
                                    .build()));
        }

        @Override
        public void collect(T record) {
            requireNonNull(output).collect(label.apply(message, record), timestamp);
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return available;
        }

        @Override
        public List<NumberSequenceSplit> snapshotState(long checkpointId) {
            if (deadLetters != null) {
                deadLetters.publishAllOutstanding();
                ThrowingRunnable.unchecked(letters::drain).run();
            }
            byCheckpoint.put(checkpointId, emitted);
            emitted = new ArrayList<>();
            return List.of();
        }

        @Override
        public void notifyCheckpointComplete(long checkpointId) {
            Map<Long, List<AckReplyConsumer>> done = byCheckpoint.headMap(checkpointId, true);
            done.values().forEach(replies -> replies.forEach(AckReplyConsumer::ack));
            done.clear();
        }
    }
}
