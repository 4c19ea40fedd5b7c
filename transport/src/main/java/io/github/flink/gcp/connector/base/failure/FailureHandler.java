package io.github.flink.gcp.connector.base.failure;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Decides what becomes of a record that is bad by itself: its serializer threw, it breaks a limit,
 * or the service refused it when it was sent alone. Outages and missing permissions never get here;
 * they fail the job.
 *
 * <p>Each subtask has its own copy and calls it on the task thread. After a restart a handler may
 * see a record again.
 *
 * @param <F> the connector's kind of failed record
 */
@PublicEvolving
@FunctionalInterface
public interface FailureHandler<F extends FailedElement> extends Serializable {
    /** Returns the default handler, which fails the job. */
    static <F extends FailedElement> FailureHandler<F> failJob() {
        return new FailJob<>();
    }

    /** Returns a handler that logs the destination and error, never the payload, and goes on. */
    static <F extends FailedElement> FailureHandler<F> logAndDrop() {
        return new LogAndDrop<>();
    }

    /**
     * Returns a handler that stores each record in this queue before the checkpoint that covers it.
     */
    @SuppressWarnings("unchecked") // A queue takes every kind of element.
    static <F extends FailedElement> FailureHandler<F> sendToDeadLetterQueue(
            DeadLetterQueue queue) {
        return (FailureHandler<F>) requireNonNull(queue, "queue");
    }

    /** Called once, before any record. */
    default void open(FailureHandlerContext context) throws IOException {}

    /** Takes a record. Returning means that the sink is done with it; throwing fails the job. */
    void handle(F failed) throws IOException;

    /** Makes everything handled so far durable. Called before each checkpoint and at the end. */
    default void flush() throws IOException {}

    /** Releases resources. Also called when the job fails. */
    default void close() throws IOException {}
}
