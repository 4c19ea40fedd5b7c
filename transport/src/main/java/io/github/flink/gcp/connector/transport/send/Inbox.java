package io.github.flink.gcp.connector.transport.send;

import io.github.flink.gcp.connector.transport.Scheduler;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Where other threads leave events for the engine's owner. A run of events costs one wake-up: the
 * next is sent only after the owner has looked.
 */
final class Inbox<E> {
    private final Scheduler scheduler;
    private final Runnable wakeOwner;
    private final Queue<E> events = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean signalled = new AtomicBoolean();
    private final AtomicBoolean wakeUpPending = new AtomicBoolean();
    private final Semaphore signal = new Semaphore(0);

    // Used by the owner alone.
    private Scheduler.@Nullable Timer alarm;
    private long alarmAt;

    Inbox(Scheduler scheduler, Runnable wakeOwner) {
        this.scheduler = scheduler;
        this.wakeOwner = wakeOwner;
    }

    /** Safe on any thread. */
    void post(E event) {
        events.add(event);
        ring();
    }

    /** Has the owner look again. Safe on any thread. */
    void ring() {
        if (!signalled.getAndSet(true)) {
            signal.release();
        }
        if (!wakeUpPending.getAndSet(true)) {
            wakeOwner.run();
        }
    }

    /** Notes that the owner has received its wake-up. */
    void woken() {
        wakeUpPending.set(false);
    }

    /** Call before taking events, so that any later one signals again. */
    void look() {
        if (signalled.get()) {
            signal.drainPermits();
            signalled.set(false);
        }
    }

    @Nullable E take() {
        return events.poll();
    }

    /** Blocks until an event or the alarm comes. It may return early. */
    void await(long timeoutNanos) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        if (!signalled.get()) {
            scheduler.await(signal, timeoutNanos);
        }
    }

    /** Makes sure that the owner is woken at {@code time} or before. */
    void wakeBy(long time, long now) {
        if (alarm == null || alarmAt - now <= 0 || time - alarmAt < 0) {
            cancelAlarm();
            alarmAt = time;
            alarm = scheduler.schedule(time - now, this::ring);
        }
    }

    void cancelAlarm() {
        if (alarm != null) {
            alarm.cancel();
            alarm = null;
        }
    }
}
