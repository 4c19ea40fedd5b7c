package io.github.flink.gcp.connector.transport;

import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;

/** Runs tasks that may block, in order, on one thread that starts with the first. Thread-safe. */
@Internal
public final class Worker implements Executor, AutoCloseable {
    private final OwnedThreads threads;
    private final ExecutorService executor;

    public Worker(String name) {
        this.threads = new OwnedThreads(name);
        this.executor =
                new ThreadPoolExecutor(
                        1,
                        1,
                        0,
                        TimeUnit.SECONDS,
                        new LinkedBlockingQueue<>(),
                        threads,
                        new ThreadPoolExecutor.DiscardPolicy());
    }

    /** After {@link #close()}, the task is dropped. */
    @Override
    public void execute(Runnable task) {
        executor.execute(task);
    }

    /** Interrupts the running task, drops the others and waits for the thread to end. */
    @Override
    public void close() {
        executor.shutdownNow();
        threads.join();
    }
}
