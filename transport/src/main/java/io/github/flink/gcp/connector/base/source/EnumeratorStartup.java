package io.github.flink.gcp.connector.base.source;

import io.github.flink.gcp.connector.base.FirstStart;
import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.FlinkRuntimeException;
import org.jspecify.annotations.Nullable;

/**
 * Runs the blocking calls with which an enumerator starts, and tracks whether the job has a
 * checkpoint. Owned by the coordinator's thread.
 */
@Internal
public final class EnumeratorStartup {
    /** How long the first checkpoint waits, so that a missing resource is reported before it. */
    private static final long CHECKPOINT_WAIT_SECONDS = 10;

    private final SplitEnumeratorContext<?> context;
    private final FirstStart firstStart;

    /** Completes on the worker thread, with the failure of the calls or with null. */
    private CompletableFuture<@Nullable Throwable> completion =
            CompletableFuture.completedFuture(null);

    public EnumeratorStartup(SplitEnumeratorContext<?> context, boolean restored) {
        this.context = context;
        this.firstStart = new FirstStart(!restored);
    }

    /** Passes the result of {@code calls} to {@code handler}, or fails the job. */
    public <T> void run(Callable<T> calls, Consumer<T> handler) {
        CompletableFuture<@Nullable Throwable> pending = new CompletableFuture<>();
        completion = pending;
        context.callAsync(
                () -> {
                    try {
                        return calls.call();
                    } catch (Exception e) {
                        pending.complete(e);
                        throw e;
                    } finally {
                        pending.complete(null);
                    }
                },
                (result, error) -> {
                    throwIfFailed(error);
                    handler.accept(result);
                });
    }

    /** Call first in {@code snapshotState}. */
    public void onSnapshot() {
        if (firstStart.isActive()) {
            throwIfFailed(awaitFailure());
            firstStart.end();
        }
    }

    private @Nullable Throwable awaitFailure() {
        try {
            return completion.get(CHECKPOINT_WAIT_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return e;
        } catch (ExecutionException | TimeoutException e) {
            // The handler reports the result when there is one.
            return null;
        }
    }

    /** Call when a reader registers, if it has a {@link FirstStart}. */
    public void notifyReader(int subtask) {
        if (!firstStart.isActive()) {
            context.sendEventToSourceReader(subtask, new FirstStart.EndedEvent());
        }
    }

    private void throwIfFailed(@Nullable Throwable error) {
        if (error != null) {
            throw new FlinkRuntimeException(
                    error.getMessage(),
                    error instanceof IOException failure ? firstStart.escalate(failure) : error);
        }
    }
}
