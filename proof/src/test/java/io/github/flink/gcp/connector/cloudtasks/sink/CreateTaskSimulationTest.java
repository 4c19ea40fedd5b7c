package io.github.flink.gcp.connector.cloudtasks.sink;

import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.Task;
import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.Schedule;
import io.github.flink.gcp.connector.transport.SimulatedNetwork;
import io.github.flink.gcp.connector.transport.send.Protocol;
import io.github.flink.gcp.connector.transport.send.SendEngine;
import io.grpc.Status;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class CreateTaskSimulationTest {
    @Test
    @Timeout(value = 2, unit = TimeUnit.HOURS)
    void everyNamedTaskIsSettledOnce() {
        Schedule.runAll(Creating::new);
    }

    private static final class Creating extends Schedule<QueueDestination> {
        private static final QueueDestination QUEUE =
                QueueDestination.of("acme", "europe-west1", "billing");
        private static final SinkDefinition<String> NAMED =
                new SinkDefinition<>(
                        Settings.forBuilder(),
                        text -> null,
                        (text, context) -> QUEUE,
                        text -> text,
                        FailureHandler.failJob());

        private final Set<String> names = new HashSet<>();

        @Override
        protected Protocol<QueueDestination> protocol(Connection connection) {
            return new CreateTaskProtocol(connection, NAMED);
        }

        @Override
        protected void write(SendEngine<QueueDestination> engine, Item item)
                throws IOException, InterruptedException {
            Task task = Task.newBuilder().setName(item.text()).build();
            TaskEncoder.write(task, engine.claim(QUEUE, null, TaskEncoder.sizeOf(task)));
            engine.commit();
        }

        @Override
        protected String textOf(byte[] record) throws IOException {
            return Task.parseFrom(record).getName();
        }

        @Override
        public void serve(SimulatedNetwork.Call<?, ?> call, byte[] request) throws IOException {
            Item item = item(CreateTaskRequest.parseFrom(request).getTask().getName());
            if (item.bad() || !names.add(item.text())) {
                call.end(item.bad() ? Status.INVALID_ARGUMENT : Status.ALREADY_EXISTS);
            } else {
                apply(item);
                call.respond(Task.getDefaultInstance());
                call.end(Status.OK);
            }
        }
    }
}
