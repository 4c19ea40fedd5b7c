package io.github.flink.gcp.connector.pubsub.source.reader;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Longs;
import com.google.common.util.concurrent.RateLimiter;
import io.github.flink.gcp.connector.base.FirstStart;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.source.Availability;
import io.github.flink.gcp.connector.pubsub.source.OrderingMode;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.SourceDefinition;
import io.github.flink.gcp.connector.pubsub.source.enumerator.AssignedSubscription;
import io.github.flink.gcp.connector.pubsub.source.enumerator.ReaderState;
import io.github.flink.gcp.connector.pubsub.source.enumerator.SubscriptionSplit;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.pubsub.source.watermark.ProgressUpdate;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.Scheduler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.jspecify.annotations.Nullable;

/**
 * Emits what the {@link Receiver} has pulled, and tells it what to acknowledge. On the task thread.
 */
@Internal
public final class PubSubReader<T> implements SourceReader<T, SubscriptionSplit> {

    private static final long MAX_RATE_LIMIT_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Connection connection;
    private final Scheduler scheduler;
    private final Receiver receiver;
    private final ReaderMetrics metrics;
    private final MessageEmitter<T> emitter;
    private final BadMessageHandler badMessages;
    private final CheckpointWatch checkpoints;
    private final PendingAcks pendingAcks = new PendingAcks();
    private final EventTimeTracker<T> eventTime;
    private final IncomingMessage message = new IncomingMessage();
    private final List<Feed> feeds = new ArrayList<>();

    private final SourceDefinition source;
    private final boolean preview;
    private final @Nullable RateLimiter pace;

    private final Availability available = new Availability();

    private volatile boolean maintenanceDue = true;
    private Scheduler.@Nullable Timer maintenanceTimer;
    private Scheduler.@Nullable Timer rateLimitTimer;

    /** Whether other subtasks read all the subscriptions. */
    private boolean spare;

    private final FirstStart firstStart;

    /** Whether an earlier attempt may have left messages leased. */
    private boolean resumed;

    private final int readersPerSubscription;
    private int restoredRestartCount;

    /**
     * Whether Flink has an output for a restored {@link ReaderState}, which holds the watermark.
     */
    private boolean hasStateOutput;

    private @Nullable Feed current;
    private int turn;

    /** Takes over the connection. The schema is open. */
    public PubSubReader(
            SourceDefinition source,
            PubSubDeserializationSchema<T> schema,
            SourceReaderContext context,
            Connection connection)
            throws IOException {
        Settings settings = source.settings;
        this.source = source;
        this.preview = settings.require(PubSubSourceOptions.PREVIEW);
        this.pace =
                settings.has(PubSubSourceOptions.RATE_LIMIT)
                        ? paceOf(source, context.currentParallelism())
                        : null;

        this.connection = connection;
        this.scheduler = connection.scheduler();

        this.resumed = FirstStart.isRestart(context.metricGroup());
        this.firstStart = new FirstStart(true);
        this.readersPerSubscription = source.getReaderCount(context.currentParallelism());
        this.metrics = new ReaderMetrics(context.metricGroup());
        try {
            this.badMessages = new BadMessageHandler(source, context, metrics);
        } catch (IOException | RuntimeException e) {
            connection.close();
            throw e;
        }
        this.emitter = new MessageEmitter<>(schema, settings, badMessages, metrics);
        this.checkpoints = new CheckpointWatch(settings, scheduler.nanoTime());
        this.receiver = new Receiver(connection, source, metrics, available::wake);
        receiver.registerGauges(context.metricGroup());
        this.eventTime = new EventTimeTracker<>(source, context, scheduler, receiver);
    }

    private static RateLimiter paceOf(SourceDefinition source, int parallelism) {
        boolean alone =
                source.settings.require(PubSubSourceOptions.ORDERING_MODE) == OrderingMode.PER_KEY;
        int readers = alone ? Math.min(parallelism, source.subscriptions.size()) : parallelism;
        return RateLimiter.create(
                source.settings.require(PubSubSourceOptions.RATE_LIMIT) / readers);
    }

    @Override
    public void start() {
        try {
            badMessages.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    @Override
    public void addSplits(List<SubscriptionSplit> splits) {
        resumed |=
                splits.stream()
                        .anyMatch(split ->
                                !(split instanceof AssignedSubscription assigned)
                                        || assigned.restored());
        for (SubscriptionSplit split : splits) {
            if (split instanceof ReaderState state) {
                badMessages.restore(state);
                restoredRestartCount = Math.max(restoredRestartCount, state.recentRestartCount());
                hasStateOutput = true;
            } else if (feeds.stream().noneMatch(feed -> feed.splitId.equals(split.splitId()))) {
                addFeed((AssignedSubscription) split);
            }
        }
        requestMaintenance();
    }

    private void addFeed(AssignedSubscription split) {
        RestartThrottle throttle =
                new RestartThrottle(
                        split,
                        readersPerSubscription,
                        resumed && !preview ? restoredRestartCount + 1 : 0,
                        scheduler.nanoTime());
        Feed feed = new Feed(feeds.size(), split, receiver.pull(split.subscription(), throttle));
        feeds.add(feed);
        eventTime.addFeed(feed, resumed);
    }

    @Override
    public InputStatus pollNext(ReaderOutput<T> output) throws IOException {
        try {
            return emitNext(output);
        } catch (IOException | RuntimeException e) {
            eventTime.waitForUpdateInTransit();
            throw e;
        }
    }

    private InputStatus emitNext(ReaderOutput<T> output) throws IOException {
        if (maintenanceDue) {
            runMaintenance(output);
        }
        Feed feed = current != null ? current : nextFeed(output);
        if (feed == null) {
            return InputStatus.NOTHING_AVAILABLE;
        }
        Delivery delivery = requireNonNull(feed.delivery);
        AckIds ids = delivery.ids;
        delivery.next(message);
        if (ids.emitted == 0) {
            metrics.fetchLagMillis = delivery.receipt.wallMillis() - message.publishMillis();
        }
        if (!ids.isRefused(ids.emitted)) {
            emit(feed, delivery, output);
        } else if (!source.isOrdered()) {
            feed.puller.recordLoss();
        } else {
            throw new IOException(
                    "Pub/Sub refused the receipt for message "
                            + message.messageId()
                            + " of "
                            + feed.puller.subscription
                            + ". The source restarts, so that the later messages of its key do not pass it.");
        }
        if (++ids.emitted == ids.count) {
            receiver.completeDelivery(delivery);
            feed.delivery = null;
            current = null;
        }
        if (pace != null) {

            current = null;
        }
        return InputStatus.MORE_AVAILABLE;
    }

    private void emit(Feed feed, Delivery delivery, ReaderOutput<T> output) throws IOException {
        metrics.recordsIn.inc();
        if (feed.seek.excludes(message.publishMillis(), delivery.receipt.wallMillis())) {
            metrics.skipped.inc();
            delivery.minPublishMillis =
                    Math.min(delivery.minPublishMillis, feed.seek.targetMillis());
            return;
        }
        if (!emitter.emit(
                message, feed.puller.subscription, eventTime.getOutput(output, feed, message))) {
            receiver.leases.nack(delivery.ids, delivery.ids.emitted);
            feed.puller.recordLoss();
        }
        delivery.minPublishMillis = Math.min(delivery.minPublishMillis, message.publishMillis());
        delivery.minEventMillis = Math.min(delivery.minEventMillis, message.eventMillis());
        eventTime.onEmitted(feed, message);
    }

    /** Takes the subscriptions in turn, a response at a time. */
    private @Nullable Feed nextFeed(ReaderOutput<T> output) throws IOException {
        available.rearm();

        if (maintenanceDue || receiver.failure() != null) {
            runMaintenance(output);
        }
        if (pace != null && !pace.tryAcquire()) {
            cancelTimer(rateLimitTimer);
            rateLimitTimer =
                    scheduler.schedule(
                            Longs.constrainToRange(
                                    (long) (1e9 / pace.getRate()),
                                    TimeUnit.MILLISECONDS.toNanos(1),
                                    MAX_RATE_LIMIT_WAIT_NANOS),
                            available::wake);
            return null;
        }
        for (int i = 0; i < feeds.size(); i++) {
            turn = (turn + 1) % feeds.size();
            Feed feed = feeds.get(turn);
            if (!eventTime.isPaused(feed) && (feed.delivery != null || begin(feed))) {
                current = feed;
                return feed;
            }
        }
        return null;
    }

    /** Takes a subscription's next response, if there is one. */
    private boolean begin(Feed feed) {
        Delivery next = receiver.poll(feed.puller);
        if (next == null) {
            return false;
        }
        feed.delivery = next;

        if (!preview) {
            pendingAcks.begin(next.ids);
        }
        metrics.bytesIn.inc(next.bytes.length);
        return true;
    }

    private void runMaintenance(ReaderOutput<T> output) throws IOException {
        maintenanceDue = false;
        IOException failure = receiver.failure();
        if (failure != null) {
            throw firstStart.escalate(failure);
        }
        if (hasStateOutput) {
            hasStateOutput = false;
            output.releaseOutputForSplit(ReaderState.EMPTY.splitId());
        }
        badMessages.runPendingActions();
        long now = scheduler.nanoTime();
        if (!preview) {
            checkpoints.check(now);
        }
        if (spare) {
            output.markIdle();
        } else if (!feeds.isEmpty()) {
            scheduleMaintenance(eventTime.onTimer(output, feeds));
            message.setPublishBoundMillis(eventTime.getPublishBoundMillis());
        }
    }

    private void scheduleMaintenance(long nanos) {
        cancelTimer(maintenanceTimer);
        maintenanceTimer = scheduler.schedule(nanos, this::requestMaintenance);
    }

    private void requestMaintenance() {
        maintenanceDue = true;
        available.wake();
    }

    private static void cancelTimer(Scheduler.@Nullable Timer timer) {
        if (timer != null) {
            timer.cancel();
        }
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
        return current != null ? CompletableFuture.completedFuture(null) : available.future();
    }

    @Override
    public void pauseOrResumeSplits(Collection<String> toPause, Collection<String> toResume) {
        eventTime.pauseOrResumeSplits(toPause, toResume);
        current = null;
        available.wake();
    }

    @Override
    public List<SubscriptionSplit> snapshotState(long checkpointId) {
        ReaderState state;
        try {
            state =
                    badMessages.snapshot(
                            feeds.isEmpty()
                                    ? restoredRestartCount
                                    : receiver.getRecentRestartCount());
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
        firstStart.end();
        checkpoints.started();
        eventTime.onSnapshot(checkpointId);
        pendingAcks.snapshot(checkpointId);
        return state.equals(ReaderState.EMPTY) ? List.of() : List.of(state);
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) {
        checkpoints.completed(scheduler.nanoTime());
        receiver.leases.acknowledge(pendingAcks.complete(checkpointId));
    }

    @Override
    public void handleSourceEvents(SourceEvent event) {
        if (event instanceof ProgressUpdate update) {
            eventTime.receiveUpdate(update);
            requestMaintenance();
        } else if (event instanceof FirstStart.EndedEvent) {
            firstStart.end();
        }
    }

    @Override
    public void notifyNoMoreSplits() {
        spare = true;
        requestMaintenance();
    }

    @Override
    public void close() throws IOException {
        cancelTimer(maintenanceTimer);
        cancelTimer(rateLimitTimer);
        try (connection) {
            receiver.close();
        } finally {
            badMessages.close();
        }
    }
}
