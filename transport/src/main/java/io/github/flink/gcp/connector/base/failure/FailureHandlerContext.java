package io.github.flink.gcp.connector.base.failure;

import java.io.IOException;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.function.ThrowingRunnable;

/** The subtask in which a {@link FailureHandler} runs. */
@PublicEvolving
public interface FailureHandlerContext {
    /** Returns the subtask's index, from 0. */
    int getSubtaskIndex();

    /** Returns the operator's metric group, for the handler's own metrics. */
    MetricGroup getMetricGroup();

    /** Returns Flink's serializer for what {@link FailedElement#getElement()} gives. */
    TypeSerializer<Object> createElementSerializer();

    /**
     * Runs a step on the task thread soon, unless the task ends first. If it throws, the job fails.
     * Safe on any thread.
     */
    void execute(ThrowingRunnable<IOException> step);
}
