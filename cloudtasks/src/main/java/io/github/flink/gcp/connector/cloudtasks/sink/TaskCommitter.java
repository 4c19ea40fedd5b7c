package io.github.flink.gcp.connector.cloudtasks.sink;

import com.google.cloud.tasks.v2.Task;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.github.flink.gcp.connector.base.failure.DropLog;
import io.github.flink.gcp.connector.base.sink.SendMetrics;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.send.Protocol;
import io.github.flink.gcp.connector.transport.send.SendEngine;
import io.github.flink.gcp.connector.transport.send.SendListener;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import io.grpc.Status;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Creates the tasks of a completed checkpoint. Any failure is thrown and may be restarted from: the
 * tasks exist nowhere but in that checkpoint, which Flink may delete when a job ends for good.
 */
final class TaskCommitter implements Committer<StagedTasks> {
    private final SinkDefinition<?> sink;
    private final Connection connection;
    private final Clock clock;
    private final ReplayWindow window;
    private final SendEngine<StagedTasks> engine;
    private final SendMetrics metrics;

    /** How many tasks of each block in the current commit the queue had already. */
    private final Multiset<StagedTasks.Block> duplicates = HashMultiset.create();

    private final DropLog dropLog = new DropLog(LoggerFactory.getLogger(TaskCommitter.class));
    private final Counter refusedDropped;
    private final Counter deduplicated;
    private volatile @Nullable Instant committingUntil;

    /** Takes over the connection. */
    TaskCommitter(
            SinkDefinition<?> sink,
            CommitterInitContext context,
            Connection connection,
            Clock clock) {
        MetricGroup group = context.metricGroup();
        this.sink = sink;
        this.connection = connection;
        this.window =
                new ReplayWindow(sink.settings, group, clock, context.getRestoredCheckpointId());
        this.clock = clock;
        this.engine =
                new SendEngine<>(
                        new GuardedCreation(),
                        CloudTasksOptions.limits(sink.settings, context.getTaskInfo()),
                        new Listener(),
                        connection,
                        () -> {});
        this.metrics = new SendMetrics(group, engine, CloudTasksMetric.IN_FLIGHT_TASKS);
        this.deduplicated = CloudTasksMetric.TASKS_DEDUPLICATED.counter(group);
        this.refusedDropped = CloudTasksMetric.REFUSED_TASKS_DROPPED.counter(group);
        CloudTasksMetric.STAGED_REPLAY_BUDGET_MILLIS.gauge(
                group,
                () -> {
                    Instant deadline = committingUntil;
                    return (deadline == null
                                    ? StagingOptions.window(sink.settings)
                                    : Duration.between(clock.instant(), deadline))
                            .toMillis();
                });
    }

    @Override
    public void commit(Collection<CommitRequest<StagedTasks>> requests)
            throws IOException, InterruptedException {
        List<StagedTasks> admitted = new ArrayList<>();
        for (CommitRequest<StagedTasks> request : requests) {
            StagedTasks staged = request.getCommittable().renewWindow(clock);
            if (!staged.queue.equals(sink.queues.fixed())) {
                throw new IOException(
                        String.format(
                                "The restored checkpoint holds tasks for %s, but %s is now %s. Resume with the former queue, and change it after a savepoint that was taken without traffic.",
                                staged.queue,
                                sink.settings.nameOf(CloudTasksOptions.QUEUE),
                                sink.queues.fixed()));
            }
            if (window.admitsAll(staged)) {
                admitted.add(staged);
            }
        }
        committingUntil =
                admitted.stream().map(window::deadline).min(Comparator.naturalOrder()).orElse(null);
        for (StagedTasks staged : admitted) {
            send(staged);
        }
        engine.flush();
        committingUntil = null;

        for (CommitRequest<StagedTasks> request : requests) {
            if (duplicates.count(request.getCommittable().tasks)
                    == request.getCommittable().tasks.count) {
                request.signalAlreadyCommitted();
            }
        }
        duplicates.clear();
    }

    private void send(StagedTasks staged) throws IOException, InterruptedException {
        byte[] tasks = staged.tasks.inflate();
        int from = 0;
        for (WireReader task = new WireReader().reset(tasks); task.next(); from = task.position()) {
            int size = task.position() - from;
            engine.claim(staged, null, size).writeRaw(tasks, from, size);
            engine.commit();
        }
    }

    @Override
    public void close() {
        engine.close();
        connection.close();
    }

    /** CreateTask, with the window checked before every attempt. */
    private final class GuardedCreation implements Protocol<StagedTasks> {
        private final CreateTaskProtocol creation = new CreateTaskProtocol(connection, sink);

        @Override
        public String activity(StagedTasks staged) {
            return creation.activity(staged.queue);
        }

        @Override
        public Route route(StagedTasks staged) {
            return creation.route(
                    staged.queue,
                    () -> {
                        try {
                            return window.admitsAttempt(staged) ? null : Verdict.ACCEPTED;
                        } catch (IOException expired) {
                            return Verdict.failed(Outcome.of(Status.FAILED_PRECONDITION), expired);
                        }
                    });
        }
    }

    private final class Listener implements SendListener<StagedTasks> {
        @Override
        public void duplicate(StagedTasks staged, int tasks) {
            duplicates.add(staged.tasks, tasks);
            deduplicated.inc(tasks);
        }

        @Override
        public void attemptFailed(Outcome outcome) {
            metrics.attemptFailed(outcome);
        }

        @Override
        public void rejected(StagedTasks staged, byte[] task, long sequenceNumber, Outcome outcome)
                throws IOException {
            String name = Task.parseFrom(task).getName();
            if (!sink.settings.require(StagingOptions.DROP_REFUSED)) {
                throw new IOException(
                        String.format(
                                "Cloud Tasks refuses the staged task %s, and will at every restore. To give up such tasks and create the others, resume with %s set to true. Status: %s",
                                name, sink.settings.nameOf(StagingOptions.DROP_REFUSED), outcome));
            }
            refusedDropped.inc();
            dropLog.dropped("the staged task " + name, outcome.toString());
        }
    }
}
