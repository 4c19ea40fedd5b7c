package io.github.flink.gcp.connector.transport.send;

import io.github.flink.gcp.connector.transport.Scheduler;
import java.time.Duration;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;

/** A clock that moves only when it is stepped, or when the engine would otherwise block. */
public final class FakeScheduler implements Scheduler {
    private record Task(long time, long order, Runnable work) {}

    private final Queue<Task> tasks =
            new PriorityQueue<>(
                    Comparator.comparingLong(Task::time).thenComparingLong(Task::order));
    private long elapsed;
    private long order;

    /** Starts just short of overflow, so that only differences work. */
    @Override
    public long nanoTime() {
        return Long.MAX_VALUE - 50_000_000 + elapsed;
    }

    public Duration elapsed() {
        return Duration.ofNanos(elapsed);
    }

    int pendingTimers() {
        return tasks.size();
    }

    @Override
    public Timer schedule(long delayNanos, Runnable work) {
        Task task = new Task(elapsed + Math.max(0, delayNanos), order++, work);
        tasks.add(task);
        return () -> tasks.remove(task);
    }

    @Override
    public void await(Semaphore signal, long timeoutNanos) {
        runUntil(elapsed + timeoutNanos, signal::tryAcquire);
    }

    /** Moves to {@code end}, or to the first moment at which {@code stop} holds. */
    public void runUntil(long end, BooleanSupplier stop) {
        while (!stop.getAsBoolean()) {
            if (tasks.isEmpty() || tasks.element().time > end) {
                elapsed = end;
                return;
            }
            Task task = tasks.remove();
            elapsed = task.time;
            task.work.run();
        }
    }
}
