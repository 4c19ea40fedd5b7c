package io.github.flink.gcp.connector.base.source;

import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * The reading of one split. It has two positions: what has been received, from which a broken call
 * resumes, and what has been emitted, which a checkpoint holds.
 *
 * @param <Q> the request type
 * @param <R> the response type
 */
@Internal
public interface SplitCall<T, S, Q, R> {
    MethodDescriptor<Q, R> method();

    Routing routing();

    /** Returns what is being done, for messages: "reading projects/p/datasets/d/tables/t". */
    String activity();

    /** Returns the request for all that has not been received. On an I/O thread. */
    Q request();

    /** Forgets a row that a call has left unfinished, before the next call. On an I/O thread. */
    default void restart() {}

    /**
     * Returns whether nothing is left to ask for, given how the last call ended, if one has. On an
     * I/O thread.
     */
    default boolean isComplete(@Nullable Outcome lastCall) {
        return lastCall != null && lastCall.isOk();
    }

    /** Returns a value that changes when a response brings the call further. On an I/O thread. */
    default Object position() {
        return request();
    }

    /** Advances past a response, and returns the heap that it takes. On an I/O thread. */
    long received(R response);

    /**
     * Returns the failure for an early end that is not transient, or null to call again. On an I/O
     * thread.
     */
    @Nullable IOException failure(Outcome outcome);

    /** Starts on the next response. This and the rest run on the task thread. */
    void begin(R response) throws IOException;

    /** Emits what the next row of the response gives, or returns false if none is left. */
    boolean emitNext(Collector<T> output) throws IOException;

    /** Returns the split that is left to emit. */
    S remainder();
}
