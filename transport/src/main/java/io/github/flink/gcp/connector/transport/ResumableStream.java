package io.github.flink.gcp.connector.transport;

import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * A long-lived call that is opened again, with backoff, whenever it ends for a transient reason.
 * Responses are read one at a time, and only while the stream is not paused.
 *
 * <p>Thread-safe. All state is guarded by the {@code lock} that the owner passes in, and the
 * handler runs under it, so that the owner can use the same lock for its own state.
 *
 * @param <Q> the request type
 * @param <R> the response type
 */
@Internal
public final class ResumableStream<Q, R> {
    /** A call that has lasted this long worked, even if it had nothing to say. */
    private static final long HEALTHY_NANOS = TimeUnit.SECONDS.toNanos(60);

    /** What a service supplies. Runs on I/O threads and must not block. */
    public interface Handler<Q, R> {
        /** Returns the first request of a call, from which it resumes. */
        Q openingRequest();

        void onResponse(R response);

        /** A call has ended. Returns whether to open another. */
        boolean onEnd(Outcome outcome);
    }

    private final Connection connection;
    private final MethodDescriptor<Q, R> method;

    private final Handler<Q, R> handler;
    private final Object lock;

    private Routing routing;
    private @Nullable Attempt attempt;
    private Scheduler.@Nullable Timer reopening;
    private boolean paused;
    private int failures;
    private long failingSince;
    private @Nullable Outcome lastFailure;

    public ResumableStream(
            Connection connection,
            MethodDescriptor<Q, R> method,
            Routing routing,
            Handler<Q, R> handler,
            Object lock) {
        this.connection = connection;
        this.method = method;
        this.routing = routing;
        this.handler = handler;
        this.lock = lock;
    }

    /** Opens a call, unless one is open or about to be. */
    public void open() {
        synchronized (lock) {
            if (attempt == null && reopening == null) {
                attempt = new Attempt();
                attempt.start();
            }
        }
    }

    /** Returns whether a call is open, connected or not. */
    public boolean isOpen() {
        synchronized (lock) {
            return attempt != null;
        }
    }

    /** Returns whether a call is open and has reached the server. */
    public boolean isConnected() {
        synchronized (lock) {
            return attempt != null && attempt.connected;
        }
    }

    /** Sends a request on the open call, if there is one that takes requests. */
    public void send(Q request) {
        synchronized (lock) {
            if (attempt != null && !attempt.halfClosed) {
                attempt.call.sendMessage(request);
            }
        }
    }

    /** Asks for no more responses. One that was already asked for still arrives. */
    public void pause() {
        synchronized (lock) {
            paused = true;
        }
    }

    public void resume() {
        synchronized (lock) {
            paused = false;
            if (attempt != null) {
                attempt.request();
            }
        }
    }

    /** Asks the server to end the open call, and reads it to its end even if paused. */
    public void finish() {
        synchronized (lock) {
            if (attempt != null && !attempt.halfClosed) {
                attempt.halfClosed = true;
                attempt.call.halfClose();
                attempt.request();
            }
        }
    }

    /** Breaks off the open call. The handler hears of it as of any other failure. */
    public void abort(String reason) {
        synchronized (lock) {
            if (attempt != null) {
                attempt.halfClosed = true;
                attempt.call.cancel(reason, new TimeoutException(reason));
            }
        }
    }

    /** Ends the stream. The handler hears nothing more. */
    public void close() {
        synchronized (lock) {
            Attempt last = attempt;
            attempt = null;
            if (last != null) {
                last.call.cancel("The stream is closed", null);
            }
            if (reopening != null) {
                reopening.cancel();
                reopening = null;
            }
        }
    }

    /** Returns for how long every call has failed or not connected, or 0. */
    public long stalledNanos() {
        synchronized (lock) {
            long now = connection.scheduler().nanoTime();
            if (attempt != null && attempt.isHealthy(now)) {
                return 0;
            }
            if (failures > 0) {
                return now - failingSince;
            }
            return attempt == null || attempt.connected ? 0 : now - attempt.startedAt;
        }
    }

    public @Nullable Outcome lastFailure() {
        synchronized (lock) {
            return lastFailure;
        }
    }

    private void ended(Attempt ended, Outcome outcome) {
        long now = connection.scheduler().nanoTime();
        attempt = null;
        routing = routing.after(outcome);
        boolean asked = ended.halfClosed && !outcome.isConnectionLoss();
        if (asked || ended.isHealthy(now)) {
            failures = 0;
        }
        if (!asked) {
            if (failures++ == 0) {
                failingSince = ended.connected ? now : ended.startedAt;
            }
            lastFailure = outcome;
        }
        if (handler.onEnd(outcome)) {
            long backoff = asked ? 0 : Backoff.nanosAfter(failures, now);
            long delay = outcome.retryDelay().map(Duration::toNanos).orElse(backoff);
            reopening = connection.scheduler().schedule(delay, this::reopen);
        } else {
            failures = 0;
        }
    }

    private void reopen() {
        synchronized (lock) {
            if (reopening != null) {
                reopening = null;
                open();
            }
        }
    }

    private final class Attempt extends ClientCall.Listener<R> {
        final long startedAt = connection.scheduler().nanoTime();

        @SuppressWarnings("NullAway.Init") // Set by start, before any other use.
        ClientCall<Q, R> call;

        @Nullable Metadata headers;
        boolean connected;
        boolean answered;
        boolean requested;
        boolean halfClosed;

        void start() {
            call = connection.stream(method, routing, null, this);
            call.sendMessage(handler.openingRequest());
            if (method.getType().clientSendsOneMessage()) {
                call.halfClose();
            }
            request();
        }

        boolean isHealthy(long now) {
            return answered || (connected && now - startedAt >= HEALTHY_NANOS);
        }

        void request() {
            if (!requested && (!paused || halfClosed)) {
                requested = true;
                call.request(1);
            }
        }

        @Override
        public void onReady() {
            synchronized (lock) {
                connected = true;
            }
        }

        @Override
        public void onHeaders(Metadata received) {
            headers = received;
        }

        @Override
        public void onMessage(R response) {
            synchronized (lock) {
                if (attempt == this) {
                    connected = true;
                    answered = true;
                    requested = false;
                    handler.onResponse(response);
                    request();
                }
            }
        }

        @Override
        public void onClose(Status status, Metadata trailers) {
            synchronized (lock) {
                if (attempt == this) {
                    ended(this, Outcome.of(status, headers, trailers));
                }
            }
        }
    }
}
