package io.github.flink.gcp.connector.base.source;

import java.util.concurrent.CompletableFuture;
import org.apache.flink.annotation.Internal;

/** Tells Flink that a reader has news. Any thread may wake it; the rest is the task thread's. */
@Internal
public final class Availability {
    private volatile CompletableFuture<Void> future = new CompletableFuture<>();

    public void wake() {
        future.complete(null);
    }

    /**
     * Returns whether there was a wake-up since the last call. Look for news after this, so that
     * none is missed.
     */
    public boolean rearm() {
        if (!future.isDone()) {
            return false;
        }
        future = new CompletableFuture<>();
        return true;
    }

    public CompletableFuture<Void> future() {
        return future;
    }
}
