package io.github.flink.gcp.connector.transport;

import com.google.protobuf.Message;
import io.github.flink.gcp.connector.transport.send.FakeScheduler;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A channel on a fake clock. Each call keeps the order of its own messages, and nothing else is in
 * order.
 */
public final class SimulatedNetwork extends ManagedChannel {
    /** The service. It answers through the call. */
    public interface Server {
        void serve(Call<?, ?> call, byte[] request) throws IOException;
    }

    private static final List<Status> TROUBLE =
            List.of(
                    Status.UNAVAILABLE,
                    Status.RESOURCE_EXHAUSTED,
                    Status.DEADLINE_EXCEEDED,
                    Status.UNAVAILABLE.withDescription("connection reset"));

    private final FakeScheduler clock;
    private final Random random;
    private final Server server;
    private final double troubleChance;
    private final int longestDelayMicros;
    private final Set<Call<?, ?>> open = new LinkedHashSet<>();
    private int clientTimers;
    private boolean shutDown;

    public SimulatedNetwork(FakeScheduler clock, Random random, Server server) {
        this.clock = clock;
        this.random = random;
        this.server = server;
        this.troubleChance = random.nextInt(4) * 0.08;
        this.longestDelayMicros = List.of(100, 20_000, 900_000).get(random.nextInt(3));
    }

    /** Returns a connection whose timers are counted. */
    public Connection connect() {
        return new Connection(
                this,
                new Scheduler() {
                    @Override
                    public long nanoTime() {
                        return clock.nanoTime();
                    }

                    @Override
                    public Timer schedule(long delayNanos, Runnable task) {
                        AtomicBoolean pending = new AtomicBoolean(true);
                        clientTimers++;
                        Runnable done = () -> clientTimers -= pending.getAndSet(false) ? 1 : 0;
                        Timer timer =
                                clock.schedule(
                                        delayNanos,
                                        () -> {
                                            done.run();
                                            task.run();
                                        });
                        return () -> {
                            done.run();
                            timer.cancel();
                        };
                    }

                    @Override
                    public void await(Semaphore signal, long timeoutNanos) {
                        clock.await(signal, timeoutNanos);
                    }
                });
    }

    public int clientTimers() {
        return clientTimers;
    }

    @Override
    public <Q, R> ClientCall<Q, R> newCall(MethodDescriptor<Q, R> method, CallOptions options) {
        return new Call<>(method);
    }

    @Override
    public String authority() {
        return "simulation:1";
    }

    @Override
    public ManagedChannel shutdown() {
        return shutdownNow();
    }

    @Override
    public ManagedChannel shutdownNow() {
        shutDown = true;
        List.copyOf(open).forEach(call -> call.close(Status.UNAVAILABLE));
        return this;
    }

    @Override
    public boolean isShutdown() {
        return shutDown;
    }

    @Override
    public boolean isTerminated() {
        return shutDown;
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) {
        return shutDown;
    }

    /** One call. What was sent on it can still arrive after it has ended. */
    public final class Call<Q, R> extends ClientCall<Q, R> {
        private final MethodDescriptor<Q, R> method;
        private Listener<R> listener;
        private long upstreamFree;
        private long downstreamFree;
        private boolean ended;
        private boolean refused;

        Call(MethodDescriptor<Q, R> method) {
            this.method = method;
        }

        public String method() {
            return method.getBareMethodName();
        }

        public void respond(Message response) {
            if (!ended) {
                downstreamFree =
                        after(
                                downstreamFree,
                                () -> {
                                    if (open.contains(this)) {
                                        listener.onMessage(
                                                method.parseResponse(
                                                        new ByteArrayInputStream(
                                                                response.toByteArray())));
                                    }
                                });
            }
        }

        public void end(Status status) {
            if (!ended) {
                ended = true;
                downstreamFree = after(downstreamFree, () -> close(status));
            }
        }

        private long after(long notBefore, Runnable event) {
            long now = clock.elapsed().toNanos();
            long time = Math.max(notBefore, now + 1000L * random.nextInt(longestDelayMicros));
            clock.schedule(time - now, event);
            return time;
        }

        private void close(Status status) {
            if (open.remove(this)) {
                listener.onClose(status, new Metadata());
            }
        }

        @Override
        public void start(Listener<R> responses, Metadata headers) {
            listener = responses;
            open.add(this);
        }

        @Override
        public void sendMessage(Q message) {
            byte[] request;
            try (InputStream bytes = method.streamRequest(message)) {
                request = bytes.readAllBytes();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            upstreamFree = after(upstreamFree, () -> arrive(request));
        }

        /** A troubled request is refused, or applied with its answer lost. */
        private void arrive(byte[] request) {
            if (!refused && random.nextDouble() < troubleChance) {
                refused = random.nextBoolean();
                end(TROUBLE.get(random.nextInt(TROUBLE.size())));
            }
            try {
                if (!refused) {
                    server.serve(this, request);
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public void request(int count) {}

        @Override
        public void halfClose() {}

        @Override
        public void cancel(String message, Throwable cause) {
            clock.schedule(0, () -> close(Status.CANCELLED));
        }
    }
}
