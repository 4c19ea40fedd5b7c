package io.github.flink.gcp.connector.cloudtasks;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksDeliveryGuarantee;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksSink;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksSinkBuilder;
import io.github.flink.gcp.connector.cloudtasks.sink.QueueDestination;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.CloudTasksSerializationSchema;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.HttpTargetSchema;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.cloudtasks.FakeQueue;
import java.net.URL;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

/** A queue on the fake. */
@ExtendWith(FakeGoogleCloudExtension.class)
public abstract class QueueTest {
    protected static final String QUEUE = "projects/acme/locations/europe-west1/queues/billing";
    protected static final String URL = "https://billing.example/invoices";

    protected FakeGoogleCloud cloud;
    protected FakeQueue queue;

    @BeforeEach
    void createQueue(FakeGoogleCloud fake) {
        cloud = fake;
        queue = fake.cloudTasks().createQueue(QUEUE);
    }

    protected static HttpTargetSchema<String> text() {
        return CloudTasksSerializationSchema.httpTarget(URL).withBody(new SimpleStringSchema());
    }

    protected CloudTasksSinkBuilder<String> sink() {
        return CloudTasksSink.<String>builder()
                .queue(QueueDestination.of(QUEUE))
                .serializer(text())
                .emulatorEndpoint(cloud.endpoint());
    }

    protected CloudTasksSinkBuilder<String> exactlyOnce() {
        return sink().deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE);
    }

    protected static List<String> records(int count) {
        return IntStream.range(0, count).mapToObj(Integer::toString).toList();
    }

    protected void assertOneTaskEach(int records) {
        assertThat(
                        queue.createdBodies().stream()
                                .map(Integer::valueOf)
                                .sorted()
                                .map(String::valueOf)
                                .toList())
                .isEqualTo(records(records));
    }
}
