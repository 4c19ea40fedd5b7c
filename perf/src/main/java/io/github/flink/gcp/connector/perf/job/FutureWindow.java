package io.github.flink.gcp.connector.perf.job;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** The thinnest flow control that can still wait at a checkpoint: no callback, lock or counter. */
final class FutureWindow {
    private final ArrayDeque<Future<?>> futures = new ArrayDeque<>();
    private final int size;

    FutureWindow(int size) {
        this.size = size;
    }

    void add(Future<?> future) throws IOException, InterruptedException {
        futures.addLast(future);
        while (futures.size() > size || (!futures.isEmpty() && futures.getFirst().isDone())) {
            awaitOldest();
        }
    }

    void drain() throws IOException, InterruptedException {
        while (!futures.isEmpty()) {
            awaitOldest();
        }
    }

    private void awaitOldest() throws IOException, InterruptedException {
        try {
            futures.removeFirst().get();
        } catch (ExecutionException e) {
            throw new IOException(e);
        }
    }
}
