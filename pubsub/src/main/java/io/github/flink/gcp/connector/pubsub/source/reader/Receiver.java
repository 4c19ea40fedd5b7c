package io.github.flink.gcp.connector.pubsub.source.reader;

import io.github.flink.gcp.connector.base.CommonMetric;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.source.SourceOptions;
import io.github.flink.gcp.connector.pubsub.PubSubMetric;
import io.github.flink.gcp.connector.pubsub.source.OrderingMode;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.SourceDefinition;
import io.github.flink.gcp.connector.pubsub.source.SourceErrors;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.watermark.StreamProgress;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.MemoryShare;
import io.github.flink.gcp.connector.transport.OutageLog;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.ResumableStream;
import io.github.flink.gcp.connector.transport.Scheduler;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The part of a reader that runs off the task thread: it pulls while there is memory for responses
 * and for their ack ids, and has every message leased at once. The task thread meets it once per
 * response. Its monitor guards its pullers and their streams too.
 */
final class Receiver implements LeaseKeeper.Observer {
    private static final Logger LOG = LoggerFactory.getLogger(Receiver.class);
    private static final long WINDOW_WARNING_NANOS = TimeUnit.MINUTES.toNanos(5);

    final LeaseKeeper leases;
    final long tickNanos;
    private final Connection connection;
    private final Scheduler scheduler;
    private final SourceDefinition source;
    private final Settings settings;
    private final ReaderMetrics metrics;
    private final Runnable wakeReader;
    private final OutageLog outageLog;
    private final MemoryShare bufferShare = new MemoryShare(MemoryShare.Pool.RECEIVED);
    private final MemoryShare streamShare = new MemoryShare(MemoryShare.Pool.UNREAD);
    private final MemoryShare idShare = new MemoryShare(MemoryShare.Pool.UNACKNOWLEDGED);
    private final @Nullable MemorySize ackWindow;
    private final List<Puller> pullers = new ArrayList<>();

    private volatile @Nullable IOException failure;
    private Scheduler.@Nullable Timer ticker;
    private long nextWindowWarning;
    private boolean closed;

    /** {@code wakeReader} runs on any thread when there is a response or a failure. */
    Receiver(
            Connection connection,
            SourceDefinition source,
            ReaderMetrics metrics,
            Runnable wakeReader) {
        this.connection = connection;
        this.scheduler = connection.scheduler();
        this.source = source;
        this.settings = source.settings;
        this.metrics = metrics;
        this.wakeReader = wakeReader;
        this.tickNanos =
                TimeUnit.MILLISECONDS.toNanos(
                        Math.min(1000, source.getDeliveryTimeouts().getPingIntervalMillis()));
        this.outageLog = new OutageLog(connection.endpoint());
        this.ackWindow = settings.get(PubSubSourceOptions.ACK_WINDOW);
        this.nextWindowWarning = scheduler.nanoTime();
        this.leases = new LeaseKeeper(connection, source, metrics, this);
    }

    void registerGauges(MetricGroup group) {
        PubSubMetric.BUFFERED_BYTES.gauge(group, () -> sum(Puller::queuedBytes));
        PubSubMetric.PULL_STREAMS.gauge(group, () -> sum(Puller::streams));
        PubSubMetric.ACK_WINDOW_USAGE.gauge(
                group, () -> leases.heldBytes() / (double) ackWindowBytes());
        CommonMetric.OLDEST_UNANSWERED_MILLIS.gauge(
                group, () -> TimeUnit.NANOSECONDS.toMillis(stalledNanos()));
    }

    private synchronized long sum(ToLongFunction<Puller> value) {
        return pullers.stream().mapToLong(value).sum();
    }

    private synchronized long stalledNanos() {
        return pullers.stream()
                .mapToLong(puller -> puller.healthiest().stalledNanos())
                .reduce(leases.oldestUnansweredNanos(), Math::max);
    }

    synchronized Puller pull(SubscriptionDestination subscription, RestartThrottle throttle) {
        Puller puller = new Puller(subscription, throttle, this, scheduler.nanoTime());
        puller.mayBeNew = source.creationOf(subscription) != null;
        puller.ordered = source.isOrdered();
        pullers.add(puller);
        puller.addStream();
        if (ticker == null) {
            ticker = scheduler.schedule(tickNanos, this::tick);
        }
        return puller;
    }

    synchronized int getRecentRestartCount() {
        return pullers.stream()
                .mapToInt(puller -> puller.throttle.getRecentRestartCount(scheduler.nanoTime()))
                .max()
                .orElse(0);
    }

    synchronized @Nullable Delivery poll(Puller puller) {
        return puller.poll(scheduler.nanoTime());
    }

    /** Records that the task thread has emitted all of a response. */
    synchronized void completeDelivery(Delivery delivery) {
        delivery.stream.onEmitted(
                delivery.receipt, delivery.minPublishMillis, delivery.minEventMillis);
    }

    synchronized Puller.Status takeStatus(Puller puller) {
        return puller.takeStatus(scheduler.currentTimeMillis());
    }

    @Nullable IOException failure() {
        return failure;
    }

    private synchronized void tick() {
        if (closed) {
            return;
        }
        ticker = scheduler.schedule(tickNanos, this::tick);
        long now = scheduler.nanoTime();
        for (Puller puller : pullers) {
            puller.tick(now, puller.ackTargets.unsettled.get());
            ResumableStream<?, ?> best = puller.healthiest();
            reportOutage(puller, best.stalledNanos(), best.lastFailure());
        }
        if (isAckWindowFull() && now - nextWindowWarning >= 0) {
            nextWindowWarning = now + WINDOW_WARNING_NANOS;
            LOG.warn(
                    "Reading waits, because the ids of {} unacknowledged messages fill the ack window of {} bytes. {} raise {} or the TaskManager's heap.",
                    metrics.pendingAcks(),
                    ackWindowBytes(),
                    settings.require(PubSubSourceOptions.PREVIEW)
                            ? "To preview more,"
                            : "To read faster, shorten 'execution.checkpointing.interval', or",
                    settings.nameOf(PubSubSourceOptions.ACK_WINDOW));
        }
    }

    void reportOutage(Puller puller, long stalledNanos, @Nullable Outcome last) {
        if (stalledNanos == 0) {
            return;
        }
        String activity = "pulling from " + puller.subscription;
        outageLog.report(scheduler.nanoTime(), activity, stalledNanos, last);
        Duration limit = settings.require(SourceOptions.STALL_TIMEOUT);
        if (Duration.ofNanos(stalledNanos).compareTo(limit) >= 0) {
            failed(
                    outageLog.giveUp(
                            activity,
                            stalledNanos,
                            last,
                            settings.nameOf(SourceOptions.STALL_TIMEOUT)));
        }
    }

    /** {@code sibling} is another stream of the subscription, if there is one. */
    PullStream newStream(Puller puller, @Nullable PullStream sibling) {
        StreamProgress progress =
                sibling == null
                        ? new StreamProgress(
                                source.getDeliveryTimeouts(), scheduler.currentTimeMillis())
                        : sibling.progress.copyForNewStream();
        return new PullStream(puller, connection, source, progress, this);
    }

    /** Leases a response, and returns whether it may be emitted. */
    boolean admit(Puller puller, Delivery delivery) {
        metrics.received.inc(delivery.ids.count);
        puller.ackTargets.unsettled.addAndGet(delivery.ids.count);
        leases.lease(delivery.ids);
        if (source.isOrdered() && !delivery.ordered) {
            failed(SourceErrors.unordered(puller.subscription, settings));
            return false;
        }
        return true;
    }

    void wakeReader() {
        wakeReader.run();
    }

    @Override
    public void confirmed() {
        wakeReader.run();
    }

    /** Returns how many bytes of responses one subscription may hold. */
    long bufferLimit() {
        return bufferShare.bytes() / pullers.size();
    }

    /**
     * Returns how many streams one subscription may have, given the direct memory that each can
     * fill.
     */
    long streamLimit() {
        return settings.require(PubSubSourceOptions.ORDERING_MODE) == OrderingMode.PER_KEY
                ? 1
                : streamShare.bytes() / Connection.RECEIVE_WINDOW_BYTES / pullers.size();
    }

    boolean acknowledges() {
        return !settings.require(PubSubSourceOptions.PREVIEW);
    }

    boolean isAckWindowFull() {
        return leases.heldBytes() >= ackWindowBytes();
    }

    private long ackWindowBytes() {
        return ackWindow != null ? ackWindow.getBytes() : idShare.bytes();
    }

    @Override
    public synchronized void windowFreed() {
        if (!closed) {
            pullers.forEach(puller -> puller.regulate(scheduler.nanoTime()));
        }
    }

    @Override
    public synchronized void failed(IOException error) {
        if (failure == null) {
            failure = error;
            wakeReader.run();
        }
    }

    void close() {
        synchronized (this) {
            closed = true;
            pullers.forEach(Puller::close);
            if (ticker != null) {
                ticker.cancel();
            }
        }
        leases.close();
        bufferShare.close();
        streamShare.close();
        idShare.close();
    }
}
