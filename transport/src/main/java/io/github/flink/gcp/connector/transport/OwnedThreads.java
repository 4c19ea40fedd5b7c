package io.github.flink.gcp.connector.transport;

import com.google.common.util.concurrent.Uninterruptibles;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import org.apache.flink.annotation.Internal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes named daemon threads and remembers them, so that their owner can see them all end. */
@Internal
public final class OwnedThreads implements ThreadFactory {
    private static final Logger LOG = LoggerFactory.getLogger(OwnedThreads.class);
    private static final long JOIN_SECONDS = 5;

    private final String name;
    private final BiFunction<Runnable, String, Thread> constructor;
    private final AtomicInteger count = new AtomicInteger();
    private final Set<Thread> threads = ConcurrentHashMap.newKeySet();

    public OwnedThreads(String role) {
        this(role, Thread::new);
    }

    OwnedThreads(String role, BiFunction<Runnable, String, Thread> constructor) {
        this.name = "flink-gcp-" + role + "-";
        this.constructor = constructor;
    }

    @Override
    public Thread newThread(Runnable task) {
        Thread thread = constructor.apply(task, name + count.incrementAndGet());
        thread.setDaemon(true);
        // Shared threads must not pin the class loader of whichever job came first.
        thread.setContextClassLoader(OwnedThreads.class.getClassLoader());
        threads.removeIf(old -> old.getState() == Thread.State.TERMINATED);
        threads.add(thread);
        return thread;
    }

    /** Waits a few seconds for threads that were told to stop, even if interrupted. */
    public void join() {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(JOIN_SECONDS);
        for (Thread thread : threads) {
            Uninterruptibles.joinUninterruptibly(
                    thread, deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
            if (thread.isAlive()) {
                LOG.warn("Thread {} did not stop within {} s.", thread.getName(), JOIN_SECONDS);
            }
        }
    }
}
