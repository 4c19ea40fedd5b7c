package io.github.flink.gcp.connector.base.source;

import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.MemoryShare;
import io.github.flink.gcp.connector.transport.OutageLog;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.ResumableStream;
import io.github.flink.gcp.connector.transport.Scheduler;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a split's responses coming while there is room for them, and resumes its call when that
 * breaks or goes silent. The task thread meets it once per response, under its monitor.
 */
@Internal
public final class SplitFetcher<T, S, Q, R>
        implements ResumableStream.Handler<Q, R>, AutoCloseable {
    private static final long TICK_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** Waking the reader costs more than a small response does, so those get a moment to gather. */
    private static final long GATHER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    private static final long WORTH_WAKING_BYTES = 256 << 10;

    final SplitCall<T, S, Q, R> call;
    private final Settings settings;
    private final Scheduler scheduler;
    private final OutageLog outageLog;
    private final Runnable wakeReader;
    private final ResumableStream<Q, R> stream;
    private final MemoryShare share = new MemoryShare(MemoryShare.Pool.RECEIVED);
    private final ArrayDeque<Map.Entry<R, Long>> queue = new ArrayDeque<>();
    private Scheduler.@Nullable Timer ticker;
    private @Nullable IOException failure;
    private long queuedBytes;
    private long mostBytes;
    private long heardAt;
    private long calledAt;
    private long silenceNanos = TimeUnit.MINUTES.toNanos(2);
    private boolean answered;
    private boolean advanced;
    private boolean paused;
    private long pausedAt;
    private boolean ended;

    private boolean wakeIsDue;

    // The task thread's: the responses that it has taken, and whether it is inside one.
    private final ArrayDeque<R> taken = new ArrayDeque<>();

    private boolean emitting;

    public SplitFetcher(
            SplitCall<T, S, Q, R> call,
            Connection connection,
            Settings settings,
            Runnable wakeReader) {
        this.call = call;
        this.settings = settings;
        this.scheduler = connection.scheduler();
        this.outageLog = new OutageLog(connection.endpoint());
        this.wakeReader = wakeReader;
        this.stream = new ResumableStream<>(connection, call.method(), call.routing(), this, this);
    }

    public synchronized void start() {
        heardAt = scheduler.nanoTime();
        mostBytes = share.bytes();
        ticker = scheduler.schedule(TICK_NANOS, this::tick);
        open();
    }

    private void open() {
        ended = call.isComplete(null);
        if (!ended) {
            stream.open();
        }
    }

    /** Emits one row. After NOTHING_AVAILABLE, the reader is woken when that changes. */
    public InputStatus emitNext(Collector<T> output, Counter bytesIn) throws IOException {
        while (!emitting || !call.emitNext(output)) {
            emitting = false;
            if (taken.isEmpty()) {
                synchronized (this) {
                    bytesIn.inc(takeSome());
                    if (taken.isEmpty()) {
                        return ended && queue.isEmpty()
                                ? InputStatus.END_OF_INPUT
                                : InputStatus.NOTHING_AVAILABLE;
                    }
                }
            }
            call.begin(taken.removeFirst());
            emitting = true;
        }
        return InputStatus.MORE_AVAILABLE;
    }

    /** Takes a large response, or several small ones, and returns their size. */
    private long takeSome() throws IOException {
        if (failure != null) {
            throw failure;
        }
        long takenBytes = 0;
        while (takenBytes < WORTH_WAKING_BYTES && !queue.isEmpty()) {
            takenBytes += queue.getFirst().getValue();
            taken.addLast(queue.removeFirst().getKey());
        }
        queuedBytes -= takenBytes;
        if (paused && !ended && queuedBytes <= mostBytes / 2) {
            paused = false;
            heardAt = scheduler.nanoTime();
            stream.resume();
            open();
        }
        return takenBytes;
    }

    @Override
    public Q openingRequest() {
        call.restart();
        answered = false;
        calledAt = scheduler.nanoTime();
        return call.request();
    }

    @Override
    public void onResponse(R response) {
        Object before = answered ? null : call.position();
        long bytes = call.received(response);
        queue.addLast(Map.entry(response, bytes));
        queuedBytes += bytes;
        // Every new call may start with a response that brings nothing.
        advanced |= answered || !call.position().equals(before);
        answered = true;
        if (queuedBytes > mostBytes) {
            paused = true;
            pausedAt = scheduler.nanoTime();
            stream.pause();
        }
        if (paused || queuedBytes >= WORTH_WAKING_BYTES) {
            wakeReader.run();
        }
        if (!wakeIsDue) {
            wakeIsDue = true;
            scheduler.schedule(GATHER_NANOS, this::gathered);
        }
    }

    /**
     * Looks at the clock and the share once for all the responses, since each costs more than a
     * small one.
     */
    private synchronized void gathered() {
        if (advanced) {
            advanced = false;
            heardAt = scheduler.nanoTime();
        }
        wakeIsDue = false;
        mostBytes = share.bytes();
        wakeReader.run();
    }

    @Override
    public boolean onEnd(Outcome outcome) {
        // A call can outlive the token that it was opened with.
        boolean passing =
                outcome.isTransient()
                        || (answered && outcome.code() == Status.Code.UNAUTHENTICATED);
        ended = call.isComplete(outcome);
        if (!ended && !passing) {
            failure = call.failure(outcome);
            ended = failure != null;
        }
        wakeReader.run();
        return !ended;
    }

    private synchronized void tick() {
        if (ended) {
            return;
        }
        ticker = scheduler.schedule(TICK_NANOS, this::tick);
        long now = scheduler.nanoTime();
        long stalled = stalledNanos();
        outageLog.report(now, call.activity(), stalled, stream.lastFailure());
        if (Duration.ofNanos(stalled).compareTo(settings.require(SourceOptions.STALL_TIMEOUT))
                >= 0) {
            failure =
                    outageLog.giveUp(
                            call.activity(),
                            stalled,
                            stream.lastFailure(),
                            settings.nameOf(SourceOptions.STALL_TIMEOUT));
            wakeReader.run();
        } else if (Math.min(stalled, now - calledAt) >= silenceNanos) {
            // The service may need this long to find the next row, and each call starts its search
            // over.
            silenceNanos *= 2;
            stream.abort("The call has gone silent");
        } else if (paused && now - pausedAt >= TICK_NANOS) {
            // Its unread responses take direct memory, and hold up the other calls of the
            // connection.
            stream.close();
        }
    }

    /** Returns for how long a response has been wanted. */
    public synchronized long stalledNanos() {
        return paused || ended || advanced ? 0 : scheduler.nanoTime() - heardAt;
    }

    @Override
    public synchronized void close() {
        ended = true;
        stream.close();
        share.close();
        if (ticker != null) {
            ticker.cancel();
        }
    }
}
