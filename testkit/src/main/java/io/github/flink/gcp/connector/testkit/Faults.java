package io.github.flink.gcp.connector.testkit;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Injects faults into calls, and counts the calls. A method is named as in its proto, such as
 * {@code "Publish"}. When several rules apply to a call, the oldest wins. Thread-safe.
 */
@PublicEvolving
public final class Faults {
    private final Set<String> methods;
    private final ScheduledExecutorService timer;
    private final List<Rule> rules = new ArrayList<>();
    private final List<Runnable> stalled = new ArrayList<>();
    private final Map<String, Long> calls = new HashMap<>();
    private final Map<String, Metadata> lastHeaders = new HashMap<>();
    private Predicate<String> authorized = header -> true;
    private long injected;

    Faults(Set<String> methods, ScheduledExecutorService timer) {
        this.methods = methods;
        this.timer = timer;
    }

    /** Hits every call until {@link #clear()}. */
    public void always(String method, Fault fault) {
        add(method, fault, () -> true);
    }

    /** Hits the next {@code count} calls. */
    public void next(String method, int count, Fault fault) {
        AtomicInteger left = new AtomicInteger(count);
        add(method, fault, () -> left.getAndUpdate(n -> Math.max(0, n - 1)) > 0);
    }

    /** Hits each call with this probability until {@link #clear()}. */
    public void randomly(String method, double probability, long seed, Fault fault) {
        Random random = new Random(seed);
        add(method, fault, () -> random.nextDouble() < probability);
    }

    /** Hits each call for which {@code condition} holds, until {@link #clear()}. */
    public void when(String method, BooleanSupplier condition, Fault fault) {
        add(method, fault, condition);
    }

    private synchronized void add(String method, Fault fault, BooleanSupplier hits) {
        rules.add(new Rule(known(method), fault, hits));
    }

    /**
     * Ends each call with UNAUTHENTICATED whose authorization header, or "" for none, fails this
     * test.
     */
    public synchronized void requireAuthorization(Predicate<String> test) {
        authorized = test;
    }

    /** Removes all rules, and lets stalled calls go on. */
    public void clear() {
        List<Runnable> released;
        synchronized (this) {
            rules.clear();
            released = List.copyOf(stalled);
            stalled.clear();
        }
        released.forEach(Runnable::run);
    }

    /** Returns how many calls of a method have arrived, faulted or not. */
    public synchronized long calls(String method) {
        return calls.getOrDefault(known(method), 0L);
    }

    /** Returns how many calls a fault has hit. */
    public synchronized long injected() {
        return injected;
    }

    /** Returns every value of a header in the latest call of a method. */
    public synchronized List<String> lastHeader(String method, String name) {
        Iterable<String> values =
                lastHeaders
                        .getOrDefault(known(method), new Metadata())
                        .getAll(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER));
        return values == null ? List.of() : ImmutableList.copyOf(values);
    }

    private String known(String method) {
        checkArgument(methods.contains(method), "No method is called %s. Try %s", method, methods);
        return method;
    }

    synchronized <Q, R> ServerCall.Listener<Q> intercept(
            ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> service) {
        String method = requireNonNull(call.getMethodDescriptor().getBareMethodName());
        calls.merge(method, 1L, Long::sum);
        lastHeaders.put(method, headers);
        if (!authorized.test(Iterables.getLast(lastHeader(method, "authorization"), ""))) {
            return inject(Fault.refuse(Status.UNAUTHENTICATED), call, headers, service);
        }
        for (Rule rule : rules) {
            if (rule.method.equals(method) && rule.hits.getAsBoolean()) {
                injected++;
                return inject(rule.fault, call, headers, service);
            }
        }
        return service.startCall(call, headers);
    }

    private <Q, R> ServerCall.Listener<Q> inject(
            Fault fault, ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> service) {
        switch (fault.kind) {
            case LOSE_RESPONSE -> {
                return service.startCall(
                        new LostResponse<>(call, fault.error.getStatus()), headers);
            }
            case STALL, DELAY -> {
                return service.startCall(new LateRead<>(call, fault), headers);
            }
            case IGNORE -> {
                call.sendHeaders(new Metadata());
                call.sendMessage(
                        call.getMethodDescriptor()
                                .parseResponse(new ByteArrayInputStream(new byte[0])));
            }
            default -> {}
        }
        Metadata trailers = new Metadata();
        if (fault.error.getTrailers() != null) {
            trailers.merge(fault.error.getTrailers());
        }
        call.close(fault.error.getStatus(), trailers);
        return new ServerCall.Listener<>() {};
    }

    private record Rule(String method, Fault fault, BooleanSupplier hits) {}

    private static final class LostResponse<Q, R> extends SimpleForwardingServerCall<Q, R> {
        private final Status status;

        LostResponse(ServerCall<Q, R> call, Status status) {
            super(call);
            this.status = status;
        }

        @Override
        public void sendMessage(R response) {}

        @Override
        public void close(Status real, Metadata trailers) {
            super.close(status, new Metadata());
        }
    }

    private final class LateRead<Q, R> extends SimpleForwardingServerCall<Q, R> {
        private final Fault fault;
        private boolean held;

        LateRead(ServerCall<Q, R> call, Fault fault) {
            super(call);
            this.fault = fault;
        }

        /** The first request comes from within {@link #intercept}, under its lock. */
        @Override
        public void request(int count) {
            Runnable read = () -> super.request(count);
            if (held) {
                read.run();
            } else if (fault.kind == Fault.Kind.STALL) {
                stalled.add(read);
            } else {
                var unused = timer.schedule(read, fault.delay.toNanos(), TimeUnit.NANOSECONDS);
            }
            held = true;
        }
    }
}
