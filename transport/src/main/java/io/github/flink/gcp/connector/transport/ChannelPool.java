package io.github.flink.gcp.connector.transport;

import static com.google.common.base.Preconditions.checkState;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.ManagedChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * Connections to one endpoint. One carries about 100 calls and queues the rest silently, so the
 * pool adds another when all are nearly full. It fills the first ones first: few busy connections
 * need fewer system calls than many quiet ones, and gRPC closes those that fall idle. Thread-safe.
 */
final class ChannelPool {
    private static final int MAX_CHANNELS = 64;

    private final Supplier<ManagedChannel> factory;
    private final int callsPerChannel;

    @GuardedBy("this")
    private final List<Member> members = new ArrayList<>();

    @GuardedBy("this")
    private boolean closed;

    ChannelPool(Supplier<ManagedChannel> factory, int callsPerChannel) {
        this.factory = factory;
        this.callsPerChannel = callsPerChannel;
    }

    /** Returns a channel for one call, to be released when that call ends. */
    synchronized Member acquire() {
        Member chosen = null;
        for (Member member : members) {
            if (chosen == null || member.calls.get() < chosen.calls.get()) {
                chosen = member;
            }
            if (chosen.calls.get() < callsPerChannel) {
                break;
            }
        }
        boolean mayGrow = !closed && members.size() < MAX_CHANNELS;
        if (chosen == null || (mayGrow && chosen.calls.get() >= callsPerChannel)) {
            checkState(!closed, "The connection is closed");
            chosen = new Member(factory.get());
            members.add(chosen);
        }
        chosen.calls.incrementAndGet();
        return chosen;
    }

    /** Cancels all calls and waits briefly for the channels to end, even if interrupted. */
    void close() {
        List<Member> all;
        synchronized (this) {
            closed = true;
            all = List.copyOf(members);
        }
        all.forEach(member -> member.channel.shutdownNow());
        boolean interrupted = Thread.interrupted();
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(5);
        for (Member member : all) {
            try {
                member.channel.awaitTermination(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    static final class Member {
        final ManagedChannel channel;
        private final AtomicInteger calls = new AtomicInteger();

        private Member(ManagedChannel channel) {
            this.channel = channel;
        }

        void release() {
            calls.decrementAndGet();
        }
    }
}
