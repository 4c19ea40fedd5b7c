package io.github.flink.gcp.connector.perf.server;

import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import java.util.concurrent.atomic.AtomicLong;

/** Answers every nth call with UNAVAILABLE, before its records are counted. */
final class Refusals implements ServerInterceptor {
    private final AtomicLong calls = new AtomicLong();
    private final long every;

    Refusals(long every) {
        this.every = every;
    }

    @Override
    public <Q, R> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        if (calls.incrementAndGet() % every != 0) {
            return next.startCall(call, headers);
        }
        call.close(Status.UNAVAILABLE, new Metadata());
        return new ServerCall.Listener<>() {};
    }
}
