package io.github.flink.gcp.connector.transport.send;

import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Single calls that the caller waits for, such as those that set a connector up. They go through an
 * engine, so they are retried, logged and given up on as records are. Not thread-safe.
 */
@Internal
public final class BlockingCalls {

    private final Connection connection;
    private final SendLimits limits;
    private final List<Call> calls = new ArrayList<>();
    private Duration deadline = Duration.ofSeconds(20);
    private Consumer<Outcome> attemptFailureListener = outcome -> {};
    private volatile @Nullable SendEngine<Call> runningEngine;

    public BlockingCalls(Connection connection, SendLimits limits) {
        this.connection = connection;
        this.limits = limits;
    }

    /** Sets how long one attempt may take, instead of 20 s. */
    public BlockingCalls deadline(Duration time) {
        deadline = time;
        return this;
    }

    /**
     * Adds a call for {@link #await} to make. The result then has its response, or null if {@code
     * judge} accepted an error.
     *
     * @param activity what is being done, for messages: "reading projects/p/topics/t"
     * @param judge says what an error means, on an I/O thread
     */
    public <Q, R> Supplier<@Nullable R> add(
            String activity,
            MethodDescriptor<Q, R> method,
            Routing routing,
            Q request,
            Function<Outcome, Verdict> judge) {
        AtomicReference<@Nullable R> result = new AtomicReference<>();
        calls.add(
                new Call(
                        activity,
                        reply ->
                                connection.call(
                                        method,
                                        routing,
                                        connection.within(deadline),
                                        request,
                                        (outcome, response) -> {
                                            result.set(outcome.isOk() ? response : null);
                                            reply.accept(
                                                    outcome.isOk()
                                                            ? Verdict.ACCEPTED
                                                            : judge.apply(outcome));
                                        })));
        return result::get;
    }

    /** {@code listener} runs on the caller's thread. */
    public void setAttemptFailureListener(Consumer<Outcome> listener) {
        attemptFailureListener = listener;
    }

    /** Returns how long the oldest call has been without success. Safe on any thread. */
    public long getOldestInFlightNanos() {
        SendEngine<Call> engine = runningEngine;
        return engine == null ? 0 : engine.oldestUnansweredNanos();
    }

    /** Adds a call, makes it, and returns its result. */
    public <Q, R> @Nullable R call(
            String activity,
            MethodDescriptor<Q, R> method,
            Routing routing,
            Q request,
            Function<Outcome, Verdict> judge)
            throws IOException {
        Supplier<@Nullable R> result = add(activity, method, routing, request, judge);
        await();
        return result.get();
    }

    /** Makes a call that has many responses, and returns those of the attempt that succeeded. */
    public <Q, R> List<R> collect(
            String activity,
            MethodDescriptor<Q, R> method,
            Routing routing,
            Q request,
            Function<Outcome, Verdict> judge)
            throws IOException {
        List<R> responses = new ArrayList<>();
        AtomicReference<Routing> next = new AtomicReference<>(routing);
        run(
                activity,
                reply -> {
                    responses.clear();
                    connection.collect(
                            method,
                            requireNonNull(next.get()),
                            connection.within(deadline),
                            request,
                            responses::add,
                            outcome -> {
                                next.updateAndGet(last -> last.after(outcome));
                                reply.accept(
                                        outcome.isOk() ? Verdict.ACCEPTED : judge.apply(outcome));
                            });
                });
        return responses;
    }

    /** Makes attempts until one is accepted. Each gives its verdict once, on any thread. */
    public void run(String activity, Consumer<Consumer<Verdict>> attempt) throws IOException {
        calls.add(new Call(activity, attempt));
        await();
    }

    /** Makes the calls that were added, side by side, and returns when all are accepted. */
    public void await() throws IOException {
        SendListener<Call> listener =
                new SendListener<>() {
                    @Override
                    public void attemptFailed(Outcome outcome) {
                        attemptFailureListener.accept(outcome);
                    }

                    @Override
                    public void rejected(
                            Call call, byte[] record, long sequenceNumber, Outcome outcome)
                            throws IOException {
                        throw new IOException(
                                "Failed " + call.activity + ": " + outcome, outcome.asException());
                    }
                };
        try (SendEngine<Call> engine =
                new SendEngine<>(new OneEach(), limits, listener, connection, () -> {})) {
            runningEngine = engine;
            for (Call call : calls) {
                engine.claim(call, null, WireBuffer.sizeOfDelimited(1, 0)).beginDelimited(1, 0);
                engine.commit();
            }
            engine.flush();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while " + calls.get(0).activity);
        } finally {
            runningEngine = null;
            calls.clear();
        }
    }

    private record Call(String activity, Consumer<Consumer<Verdict>> attempt) {}

    private static final class OneEach implements Protocol<Call> {

        @Override
        public String activity(Call call) {
            return call.activity;
        }

        @Override
        public Route route(Call call) {
            return (empty, count, reply) -> call.attempt.accept(reply);
        }
    }
}
