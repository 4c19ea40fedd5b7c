package io.github.flink.gcp.connector.cloudtasks.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.cloud.tasks.v2.Task;
import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.lineage.PhysicalResourceFacet;
import io.github.flink.gcp.connector.base.sink.DestinationResolver;
import io.github.flink.gcp.connector.cloudtasks.QueueTest;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.CloudTasksSerializationSchema;
import io.github.flink.gcp.connector.testing.RecordedMetrics;
import io.github.flink.gcp.connector.testing.WriterHarness;
import io.github.flink.gcp.connector.testkit.Fault;
import io.github.flink.gcp.connector.testkit.cloudtasks.FakeQueue;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.apache.flink.streaming.api.lineage.LineageVertexProvider;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AtLeastOnceTest extends QueueTest {
    private static final List<FailedTask> FAILED = new CopyOnWriteArrayList<>();

    @BeforeEach
    void forgetFailures() {
        FAILED.clear();
    }

    private static RecordedMetrics run(CloudTasksSinkBuilder<String> sink, List<String> records)
            throws Exception {
        try (WriterHarness<String> writer = new WriterHarness<>(sink.build())) {
            writer.writeAndFlush(records);
            return writer.metrics;
        }
    }

    private CloudTasksSinkBuilder<String> remembering() {
        return sink().failedTaskHandler(failed -> FAILED.add(failed));
    }

    @Test
    void aFlushWaitsForEveryTaskThroughSporadicErrors() throws Exception {
        for (Status status :
                List.of(
                        Status.UNAVAILABLE,
                        Status.INTERNAL,
                        Status.CANCELLED,
                        Status.RESOURCE_EXHAUSTED,
                        Status.DEADLINE_EXCEEDED)) {
            cloud.faults()
                    .randomly("CreateTask", 0.01, status.getCode().value(), Fault.refuse(status));
        }
        RecordedMetrics metrics = run(sink(), records(1000));

        assertOneTaskEach(1000);
        assertThat(metrics.value("numRecordsSend")).isEqualTo(1000);
        assertThat(metrics.value("errorClass.INTERNAL.errors")).isPositive();
        assertThat(metrics.value("inFlightTasks")).isZero();
    }

    @Test
    void namedTasksSurviveLostAnswersAndDroppedConnectionsWithoutRepeats() throws Exception {
        cloud.faults().next("CreateTask", 20, Fault.loseResponse(Status.UNAVAILABLE));
        try (WriterHarness<String> writer =
                new WriterHarness<>(sink().taskIdExtractor(key -> key).build())) {
            writer.write(records(500));
            cloud.goDown();
            cloud.comeBack();
            writer.writeAndFlush(List.of("7"));

            assertOneTaskEach(500);
            assertThat(writer.metrics.value("tasksDeduplicated")).isGreaterThan(20);
        }
        assertThat(queue.created())
                .extracting(Task::getName)
                .contains(
                        QUEUE
                                + "/tasks/7902699be42c8a8e46fbbb4501726517e86b22c56a189f7625a6da49081b2451");
    }

    @Test
    void badRecordsReachTheHandlerAloneAndNullIsSkipped() throws Exception {
        queue.requireOfTasks(
                task -> !task.getHttpRequest().getBody().toStringUtf8().equals("refused"));
        RecordedMetrics metrics =
                run(
                        remembering()
                                .serializer(record ->
                                        switch (record) {
                                            case "null" -> null;
                                            case "throws" -> throw new IOException("secret");
                                            default ->
                                                    text().withHeaders(r -> Map.of("Copy", r))
                                                            .serialize(record);
                                        })
                                .taskIdExtractor(record -> record.substring(1)),
                        List.of("good", "null", "throws", "", "a\r\nb", "refused"));

        assertThat(queue.createdBodies()).containsExactly("good");
        assertThat(FAILED)
                .extracting(FailedTask::getErrorMessage)
                .containsExactly(
                        "its serializer threw java.io.IOException",
                        "its serializer threw java.lang.StringIndexOutOfBoundsException",
                        "header 'Copy' has a line break or another control character",
                        "INVALID_ARGUMENT: Request contains an invalid argument.");
        assertThat(FAILED.get(3).getTask().getHttpRequest().getBody().toStringUtf8())
                .isEqualTo("refused");
        assertThat(FAILED).allMatch(failed -> failed.describeDestination().equals(QUEUE));
        assertThat(metrics.value("recordsSkipped")).isOne();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    PERMISSION_DENIED   | no                                                  | roles/cloudtasks.enqueuer
                    ALREADY_EXISTS      | Requested entity already exists                     | ALREADY_EXISTS
                    INVALID_ARGUMENT    | The deadline cannot be more than 30s in the future. | deadline cannot
                    FAILED_PRECONDITION | Queue does not exist.                               | never creates a queue
                    """)
    void whatIsNoRecordsFaultFailsTheJobUnderAnyHandler(
            Status.Code code, String text, String error) {
        cloud.faults().always("CreateTask", Fault.refuse(code.toStatus().withDescription(text)));

        assertThatThrownBy(() -> run(remembering(), records(1)))
                .hasMessageContainingAll(QUEUE, error);
        assertThat(FAILED).isEmpty();
    }

    @Test
    void retriesQueueThatIsNotFoundUntilStallTimeout() throws Exception {
        cloud.faults().next("CreateTask", 2, Fault.refuse(Status.NOT_FOUND));
        run(sink(), records(1));
        assertOneTaskEach(1);

        cloud.cloudTasks().deleteQueue(QUEUE);
        assertThatThrownBy(
                        () -> run(remembering().stallTimeout(Duration.ofMillis(500)), records(1)))
                .hasMessageContainingAll(QUEUE, "does not exist")
                .hasCauseInstanceOf(SuppressRestartsException.class);
    }

    @Test
    void aQueueThatGoesMissingLaterAllowsARestart() throws Exception {
        try (WriterHarness<String> writer = new WriterHarness<>(sink().build())) {
            writer.writeAndFlush(records(1));
            cloud.faults()
                    .always(
                            "CreateTask",
                            Fault.refuse(
                                    Status.FAILED_PRECONDITION.withDescription(
                                            "Queue does not exist.")));

            assertThatThrownBy(() -> writer.writeAndFlush(records(1)))
                    .isInstanceOf(MissingResourceException.class);
        }
    }

    @Test
    void aMistakeInTheProgramFailsTheJobUnderAnyHandler() {
        assertThatThrownBy(() -> run(remembering().taskIdExtractor(record -> ""), records(1)))
                .hasMessageContaining("empty task id");
        assertThatThrownBy(() ->
                        run(
                                remembering()
                                        .serializer(record ->
                                                text().serialize(record).toBuilder()
                                                        .setName("a")
                                                        .build()),
                                records(1)))
                .hasMessageContaining("taskIdExtractor(...)");
        assertThatThrownBy(() -> run(resolving((record, context) -> null), records(1)))
                .hasMessageContaining("returned null");
        assertThat(FAILED).isEmpty();
    }

    private CloudTasksSinkBuilder<String> resolving(
            DestinationResolver<String, QueueDestination> resolver) {
        return CloudTasksSink.<String>builder()
                .destinationResolver(resolver)
                .serializer(text())
                .failedTaskHandler(failed -> FAILED.add(failed))
                .emulatorEndpoint(cloud.endpoint());
    }

    @Test
    void aResolverChoosesTheQueue() throws Exception {
        FakeQueue other = cloud.cloudTasks().createQueue(QUEUE + "-2");
        run(
                resolving((id, context) -> QueueDestination.of(" acme", "Europe-West1 ", id)),
                List.of("billing", "billing-2", "a_b"));

        assertThat(queue.createdBodies()).containsExactly("billing");
        assertThat(other.createdBodies()).containsExactly("billing-2");
        assertThat(FAILED).singleElement().asString().contains("'a_b' is not a valid queue id");
    }

    @Test
    void lineageComesFromTheConfigurationAlone() {
        CloudTasksSerializationSchema<String> never =
                record -> {
                    throw new AssertionError();
                };
        for (CloudTasksDeliveryGuarantee guarantee : CloudTasksDeliveryGuarantee.values()) {
            Sink<String> sink =
                    CloudTasksSink.<String>builder()
                            .queue(QueueDestination.of(QUEUE))
                            .serializer(never)
                            .serviceAccountKeyFile("missing.json")
                            .deliveryGuarantee(guarantee)
                            .build();
            LineageDataset dataset =
                    Iterables.getOnlyElement(
                            ((LineageVertexProvider) sink).getLineageVertex().datasets());

            assertThat(dataset.namespace()).isEqualTo("cloudtasks://acme/europe-west1");
            assertThat(dataset.name()).isEqualTo("billing");
            assertThat(
                            ((PhysicalResourceFacet) dataset.facets().get("gcp"))
                                    .resources()
                                    .get(0)
                                    .identity())
                    .isEqualTo(
                            Map.of(
                                    "project",
                                    "acme",
                                    "location",
                                    "europe-west1",
                                    "queue",
                                    "billing"));
        }
        Sink<String> resolved =
                resolving(
                                (record, context) -> {
                                    throw new AssertionError();
                                })
                        .build();
        assertThat(((LineageVertexProvider) resolved).getLineageVertex().datasets()).isEmpty();
    }

    @Test
    void exactlyOnceRefusesWhatItCannotKeep() {
        var staged = CloudTasksStagedOptions.builder();
        assertThatThrownBy(
                        resolving((record, context) -> null)
                                        .deliveryGuarantee(CloudTasksDeliveryGuarantee.EXACTLY_ONCE)
                                ::build)
                .hasMessageContaining("one fixed queue");
        assertThatThrownBy(exactlyOnce().failedTaskHandler(FailureHandler.logAndDrop())::build)
                .hasMessageContaining("default failure handler");
        assertThatThrownBy(() -> staged.requestTimeout(Duration.ofSeconds(31)))
                .hasMessageContaining("at most 30 s");
        assertThatThrownBy(
                        sink().stagedOptions(staged.nameRetention(Duration.ofMinutes(5)).build())
                                ::build)
                .hasMessageContaining("nameRetention(...) has no effect");
        assertThatThrownBy(exactlyOnce().stagedOptions(staged.build())::build)
                .hasMessageContaining("no time is left");
    }

    @Test
    void separatesEqualTaskIdsByPrefix() throws Exception {
        for (String prefix : List.of("a", "a1", "a")) {
            try (var writer =
                    new WriterHarness<>(
                            sink().taskIdExtractor(id -> id).taskIdPrefix(prefix).build())) {
                writer.writeAndFlush(List.of("17", "7"));
            }
        }

        assertThat(queue.created()).hasSize(4);
        assertThatThrownBy(sink().taskIdPrefix("a")::build)
                .hasMessageContaining("without task ids");
    }

    @Test
    void failsOnInvalidLocationInsteadOfDropping() throws Exception {
        QueueDestination invalid = QueueDestination.of("acme", "us-central", "billing");
        try (var writer =
                new WriterHarness<>(
                        sink().queue(invalid)
                                .failedTaskHandler(FailureHandler.logAndDrop())
                                .build())) {
            assertThatThrownBy(() -> writer.writeAndFlush(List.of("1")))
                    .hasMessageContaining("'us-central' is no region");
        }
        assertThatThrownBy(
                        CloudTasksSink.<String>builder().queue(invalid).serializer(text())::build)
                .hasMessageContaining("such as us-central1");
    }
}
