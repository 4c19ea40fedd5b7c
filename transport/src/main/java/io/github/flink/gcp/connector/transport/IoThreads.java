package io.github.flink.gcp.connector.transport;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.WriteBufferWaterMark;
import io.grpc.netty.shaded.io.netty.channel.epoll.Epoll;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollIoHandler;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioSocketChannel;
import io.grpc.netty.shaded.io.netty.util.concurrent.FastThreadLocalThread;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The threads that all connections of a class loader share. The last release stops them and waits:
 * gRPC's own would linger until Flink has closed the job's class loader, and then crash.
 */
final class IoThreads {
    /** Netty would write 64 KiB at a time. */
    private static final WriteBufferWaterMark PER_SYSTEM_CALL =
            new WriteBufferWaterMark(256 << 10, 512 << 10);

    @GuardedBy("IoThreads.class")
    private static @Nullable IoThreads shared;

    @GuardedBy("IoThreads.class")
    private static int users;

    private final OwnedThreads loopThreads = new OwnedThreads("io", FastThreadLocalThread::new);
    private final OwnedThreads blockingThreads = new OwnedThreads("blocking");
    private final EventLoopGroup loops =
            new MultiThreadIoEventLoopGroup(
                    Math.max(1, Runtime.getRuntime().availableProcessors() / 2),
                    loopThreads,
                    Epoll.isAvailable() ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    private final ExecutorService blocking = Executors.newCachedThreadPool(blockingThreads);

    private final FramePool frames = new FramePool();

    private IoThreads() {}

    static synchronized IoThreads acquire() {
        if (shared == null) {
            shared = new IoThreads();
        }
        users++;
        return shared;
    }

    void release() {
        synchronized (IoThreads.class) {
            if (--users > 0) {
                return;
            }
            shared = null;
        }
        blocking.shutdownNow();
        var unused = loops.shutdownGracefully(0, 2, TimeUnit.SECONDS);
        loopThreads.join();
        blockingThreads.join();
        frames.close();
    }

    /** Callbacks run on the event loops; name lookups and token refreshes, which block, do not. */
    void attach(NettyChannelBuilder channel, Outflow outflow) {
        channel.eventLoopGroup(loops)
                .channelType(
                        Epoll.isAvailable() ? EpollSocketChannel.class : NioSocketChannel.class)
                .withOption(ChannelOption.ALLOCATOR, frames.reportingTo(outflow))
                .withOption(ChannelOption.WRITE_BUFFER_WATER_MARK, PER_SYSTEM_CALL)
                .directExecutor()
                .offloadExecutor(blocking);
    }

    void offload(Runnable task) {
        blocking.execute(task);
    }

    Scheduler newScheduler() {
        ScheduledExecutorService loop = loops.next();
        return new Scheduler() {
            @Override
            public long nanoTime() {
                return System.nanoTime();
            }

            @Override
            public Timer schedule(long delayNanos, Runnable task) {
                Future<?> timer = loop.schedule(task, delayNanos, TimeUnit.NANOSECONDS);
                return () -> timer.cancel(false);
            }
        };
    }
}
