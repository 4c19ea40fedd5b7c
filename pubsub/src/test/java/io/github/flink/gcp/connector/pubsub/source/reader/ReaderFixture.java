package io.github.flink.gcp.connector.pubsub.source.reader;

import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.GetSubscriptionRequest;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.base.failure.DeadLetterQueue;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.SourceDefinition;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.enumerator.AssignedSubscription;
import io.github.flink.gcp.connector.pubsub.source.enumerator.SettlingSeek;
import io.github.flink.gcp.connector.pubsub.source.enumerator.SubscriptionSplit;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.pubsub.source.watermark.ProgressReport;
import io.github.flink.gcp.connector.pubsub.source.watermark.SourceProgress;
import io.github.flink.gcp.connector.testing.RecordedMetrics;
import io.github.flink.gcp.connector.testing.Stub;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.pubsub.FakeSubscription;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.ConnectionSettings;
import io.github.flink.gcp.connector.transport.JumpingScheduler;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;

/** A reader of one subscription of the fake, polled by the test's thread. */
final class ReaderFixture implements ReaderOutput<String>, AutoCloseable {
    static final String TOPIC = "projects/acme/topics/clicks";
    static final String SUBSCRIPTION = "projects/acme/subscriptions/reader";

    final FakeGoogleCloud cloud;
    final Settings settings = Settings.forBuilder();
    final List<String> records = new ArrayList<>();

    final Set<String> outputs = new HashSet<>();

    PubSubDeserializationSchema<String> schema =
            PubSubDeserializationSchema.payload(new SimpleStringSchema());
    Consumer<String> downstream = records::add;
    RecordedMetrics metrics = new RecordedMetrics(0);
    PubSubReader<String> reader;
    List<Subscription> creatable = List.of();
    DeadLetterQueue deadLetters;
    long watermark = Long.MIN_VALUE;
    long lastTimestamp;
    boolean idle;
    private List<SubscriptionSplit> restoredState = List.of();
    private Connection connection;
    private JumpingScheduler clock;
    private SourceProgress progress;

    ReaderFixture(FakeGoogleCloud cloud) {
        this.cloud = cloud;
        cloud.pubSub().createSubscription(SUBSCRIPTION, TOPIC);
    }

    FakeSubscription subscription() {
        return cloud.pubSub().subscription(SUBSCRIPTION);
    }

    /** Replaces the subscription with one of other settings. */
    FakeSubscription recreate(Subscription.Builder definition) {
        cloud.pubSub().deleteSubscription(SUBSCRIPTION);
        cloud.pubSub().createSubscription(definition.setName(SUBSCRIPTION).setTopic(TOPIC).build());
        return subscription();
    }

    void publish(String text, UnaryOperator<PubsubMessage.Builder> more) {
        cloud.pubSub()
                .publish(
                        TOPIC,
                        more.apply(
                                        PubsubMessage.newBuilder()
                                                .setData(ByteString.copyFromUtf8(text)))
                                .build());
    }

    void publish(int count, int bytes) {
        PubsubMessage message =
                PubsubMessage.newBuilder()
                        .setData(ByteString.copyFromUtf8("x".repeat(bytes)))
                        .build();
        IntStream.range(0, count).forEach(i -> cloud.pubSub().publish(TOPIC, message));
    }

    void start() throws IOException {
        start(createSplit(SUBSCRIPTION, false, 0));
    }

    static AssignedSubscription createSplit(
            String subscription, boolean restored, int maxRedeliverySeconds) {
        return new AssignedSubscription(
                SubscriptionDestination.of(subscription),
                restored,
                maxRedeliverySeconds,
                true,
                SettlingSeek.NONE);
    }

    /** Closes the reader, and starts another from {@code state}, as Flink does after a failure. */
    void restart(List<SubscriptionSplit> state, int maxRedeliverySeconds) throws IOException {
        close();
        restoredState = state;
        records.clear();
        metrics = new RecordedMetrics(1);
        start(createSplit(SUBSCRIPTION, true, maxRedeliverySeconds));
    }

    void start(AssignedSubscription... splits) throws IOException {
        connection =
                new Connection(
                        ConnectionSettings.emulator(cloud.endpoint()), JumpingScheduler::new);
        clock = (JumpingScheduler) connection.scheduler();
        SourceReaderContext context =
                Stub.answering(
                        SourceReaderContext.class,
                        (method, given) ->
                                switch (method) {
                                    case "metricGroup" ->
                                            metrics.group(SourceReaderMetricGroup.class);
                                    case "getIndexOfSubtask" -> 0;
                                    case "currentParallelism" -> 1;
                                    default -> respond((ProgressReport) given[0]);
                                });
        settings.set(PubSubSourceOptions.SUBSCRIPTION, List.of(SUBSCRIPTION));
        SourceDefinition source = new SourceDefinition(settings, creatable, deadLetters);
        progress = new SourceProgress(source.getDeliveryTimeouts());
        for (AssignedSubscription split : splits) {
            progress.addSubscription(split.splitId(), 1, split.maxRedeliveryTime());
        }
        reader = new PubSubReader<>(source, schema, context, connection);
        reader.addSplits(restoredState);
        restoredState.forEach(split -> outputs.add(split.splitId()));
        reader.addSplits(List.of(splits));
    }

    /** Stands in for the enumerator. */
    private Object respond(ProgressReport report) {
        reader.handleSourceEvents(progress.handleReport(0, report));
        return report;
    }

    /** Emits exactly up to this many records. */
    void read(int total) {
        until(() -> poll(total) >= total);
    }

    /** Emits what is there, up to this many records in all. */
    int poll(int total) throws IOException {
        while (records.size() < total && reader.pollNext(this) == InputStatus.MORE_AVAILABLE) {}
        return records.size();
    }

    int poll() throws IOException {
        return poll(Integer.MAX_VALUE);
    }

    void until(Callable<Boolean> condition) {
        await().pollInSameThread()
                .pollInterval(Duration.ofMillis(20))
                .atMost(Duration.ofSeconds(20))
                .until(condition);
    }

    /** Moves the reader's and the server's clocks. */
    void jump(Duration time) {
        awaitRoundTrip();
        cloud.clock().advance(time);
        clock.jump(time);
    }

    /**
     * On a loaded machine the clocks would otherwise run ahead of the answers that are on their
     * way.
     */
    private void awaitRoundTrip() {
        CompletableFuture<Outcome> answered = new CompletableFuture<>();
        connection.call(
                SubscriberGrpc.getGetSubscriptionMethod().toBuilder()
                        .setFullMethodName("no.Such/Method")
                        .build(),
                new Routing("name", ""),
                connection.within(Duration.ofSeconds(5)),
                GetSubscriptionRequest.getDefaultInstance(),
                (outcome, none) -> answered.complete(outcome));
        answered.join();
    }

    /** Jumps a second at a time until the condition holds, and returns how many that took. */
    int secondsUntil(Callable<Boolean> condition) {
        AtomicInteger seconds = new AtomicInteger();
        until(() -> {
            if (condition.call()) {
                return true;
            }
            seconds.incrementAndGet();
            jump(Duration.ofSeconds(1));
            return false;
        });
        return seconds.get();
    }

    /** Runs the reader for this many seconds of its time. */
    void run(int seconds) {
        AtomicInteger left = new AtomicInteger(seconds);
        secondsUntil(() -> poll() >= 0 && left.getAndDecrement() == 0);
    }

    /** Lets half a lease pass this many times, and each time waits until all are renewed. */
    void passHalfLeases(int count) {
        FakeSubscription subscription = subscription();
        for (int i = 0; i < count; i++) {
            long renewed = subscription.extensions() + subscription.leased();
            jump(settings.require(PubSubSourceOptions.LEASE).dividedBy(2));
            until(() -> subscription.extensions() >= renewed);
        }
    }

    List<SubscriptionSplit> checkpoint(long id) {
        List<SubscriptionSplit> state = reader.snapshotState(id);
        reader.notifyCheckpointComplete(id);
        return state;
    }

    boolean holdsWatermark() {
        return metrics.value("watermarkHeld") == 1;
    }

    @Override
    public void collect(String record) {
        throw new AssertionError("Every record has a timestamp");
    }

    @Override
    public void collect(String record, long timestamp) {
        lastTimestamp = timestamp;
        downstream.accept(record);
    }

    @Override
    public void emitWatermark(Watermark next) {
        watermark = next.getTimestamp();
    }

    @Override
    public void markIdle() {
        idle = true;
    }

    @Override
    public void markActive() {
        idle = false;
    }

    @Override
    public SourceOutput<String> createOutputForSplit(String splitId) {
        outputs.add(splitId);
        return this;
    }

    @Override
    public void releaseOutputForSplit(String splitId) {
        outputs.remove(splitId);
    }

    @Override
    public void close() throws IOException {
        if (reader != null) {
            reader.close();
            reader = null;
        }
    }
}
