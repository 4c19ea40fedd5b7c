package io.github.flink.gcp.connector.cloudtasks.sink;

import com.google.cloud.tasks.v2.Task;
import io.github.flink.gcp.connector.base.sink.EngineSink;
import io.github.flink.gcp.connector.base.sink.EngineWriter;
import io.github.flink.gcp.connector.base.sink.WriterSetup;
import io.github.flink.gcp.connector.base.sink.WriterState;
import io.github.flink.gcp.connector.transport.Connection;
import java.io.IOException;
import java.time.Clock;
import java.util.Collection;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.apache.flink.streaming.api.lineage.LineageVertexProvider;

/** Creates tasks as records come, and waits for them all at each barrier. */
final class AtLeastOnceSink<T> implements EngineSink<T>, LineageVertexProvider {
    private static final long serialVersionUID = 1L;

    private final SinkDefinition<T> definition;

    AtLeastOnceSink(SinkDefinition<T> definition) {
        this.definition = definition;
    }

    @Override
    public StatefulSinkWriter<T, WriterState> restoreWriter(
            WriterInitContext context, Collection<WriterState> states) throws IOException {
        TaskEncoder<T> encoder = new TaskEncoder<>(definition, context, Clock.systemUTC());
        return new Writer<>(
                definition,
                encoder,
                WriterSetup.restore(context, definition.settings, null, states),
                CloudTasksOptions.connect(definition.settings));
    }

    @Override
    public LineageVertex getLineageVertex() {
        return definition.queues.lineage();
    }

    private static final class Writer<T> extends EngineWriter<T, QueueDestination, FailedTask>
            implements TaskEncoder.Output {
        private final TaskEncoder<T> encoder;
        private final Counter deduplicated;

        Writer(
                SinkDefinition<T> sink,
                TaskEncoder<T> encoder,
                WriterSetup setup,
                Connection connection)
                throws IOException {
            super(
                    setup,
                    CloudTasksOptions.limits(sink.settings, setup.context().getTaskInfo()),
                    sink.handler,
                    connection,
                    new CreateTaskProtocol(connection, sink),
                    CloudTasksMetric.IN_FLIGHT_TASKS);
            this.encoder = encoder;
            this.deduplicated =
                    CloudTasksMetric.TASKS_DEDUPLICATED.counter(setup.context().metricGroup());
        }

        @Override
        protected void duplicate(int tasks) {
            deduplicated.inc(tasks);
        }

        @Override
        public void write(T element, Context context) throws IOException, InterruptedException {
            encoder.encode(element, context, this);
        }

        @Override
        public void task(QueueDestination queue, Task task)
                throws IOException, InterruptedException {
            TaskEncoder.write(task, claim(queue, null, TaskEncoder.sizeOf(task)));
            commit();
        }

        @Override
        public void skipped() {
            skip();
        }

        @Override
        public void bad(FailedTask failed) throws IOException {
            unencodable(failed);
        }

        @Override
        protected FailedTask rejected(
                QueueDestination queue, byte[] task, String error, Throwable cause) {
            return new FailedTask(queue, task, null, error, cause);
        }
    }
}
