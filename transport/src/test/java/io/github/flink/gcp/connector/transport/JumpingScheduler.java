package io.github.flink.gcp.connector.transport;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Real time that can also jump ahead, so that real calls work while a test skips the waiting. */
public final class JumpingScheduler implements Scheduler {
    private final Scheduler real;
    private final AtomicLong skipped = new AtomicLong();
    private final Map<Runnable, Long> pending = new ConcurrentHashMap<>();

    public JumpingScheduler(Scheduler real) {
        this.real = real;
    }

    @Override
    public long nanoTime() {
        return real.nanoTime() + skipped.get();
    }

    @Override
    public long currentTimeMillis() {
        return real.currentTimeMillis() + skipped.get() / 1_000_000;
    }

    @Override
    public Timer schedule(long delayNanos, Runnable task) {
        Runnable once =
                new Runnable() {
                    @Override
                    public void run() {
                        if (pending.remove(this) != null) {
                            task.run();
                        }
                    }
                };
        pending.put(once, nanoTime() + delayNanos);
        real.schedule(delayNanos, once);
        return () -> pending.remove(once);
    }

    public void jump(Duration time) {
        skipped.addAndGet(time.toNanos());
        Map.copyOf(pending)
                .forEach((task, due) -> {
                    if (due - nanoTime() <= 0) {
                        task.run();
                    } else {
                        real.schedule(due - nanoTime(), task);
                    }
                });
    }
}
