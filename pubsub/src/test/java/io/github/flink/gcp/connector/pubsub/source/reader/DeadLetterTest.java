package io.github.flink.gcp.connector.pubsub.source.reader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.pubsub.deadletter.PubSubDeadLetterQueue;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.testkit.Fault;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DeadLetterTest extends ReaderTest {
    private static final String DEAD = "projects/acme/topics/dead";

    @BeforeEach
    void refuseEveryMessage() {
        test.deadLetters =
                PubSubDeadLetterQueue.builder()
                        .topic(TopicDestination.of(DEAD))
                        .emulatorEndpoint(test.cloud.endpoint())
                        .build();
        test.schema =
                PubSubDeserializationSchema.payload(
                        new SimpleStringSchema() {
                            @Override
                            public String deserialize(byte[] data) {
                                throw new IllegalStateException(
                                        "cannot read " + new String(data, UTF_8));
                            }
                        });
        test.publish("junk", message -> message.putAttributes("a", "b"));
    }

    private void readIt() throws IOException {
        test.start();
        test.until(() -> test.poll() == 0 && test.metrics.value("numRecordsInErrors") == 1);
    }

    @Test
    void theWholeMessageIsStoredBeforeItsCheckpoint() throws Exception {
        faults.next("Publish", 2, Fault.refuse(Status.UNAVAILABLE));
        readIt();

        test.reader.snapshotState(1);

        PubsubMessage letter = Iterables.getOnlyElement(test.cloud.pubSub().published(DEAD));
        assertThat(PubsubMessage.parseFrom(letter.getData()))
                .isEqualTo(test.cloud.pubSub().published(ReaderFixture.TOPIC).get(0));
        assertThat(letter.getAttributesMap())
                .containsEntry("dlq-destination", ReaderFixture.SUBSCRIPTION)
                .containsEntry("dlq-cause", "java.lang.IllegalStateException: cannot read junk");
        assertThat(test.cloud.pubSub().topic(DEAD).getMessageRetentionDuration().getSeconds())
                .isEqualTo(Duration.ofDays(31).toSeconds());
    }

    @Test
    void aLetterThatIsRefusedFailsTheCheckpointAndLeavesTheMessage() throws Exception {
        faults.always("Publish", Fault.refuse(Status.PERMISSION_DENIED));

        assertThatThrownBy(
                        () -> {
                            readIt();
                            test.checkpoint(1);
                        })
                .hasMessageContaining("Cannot store a dead letter in " + DEAD)
                .hasMessageContaining("pubsub.topics.publish");
        test.close();
        assertThat(subscription.nacked()).isOne();
    }

    @Test
    void aPreviewWritesNoLetter() throws Exception {
        test.settings.set(PubSubSourceOptions.PREVIEW, true);
        readIt();
        test.checkpoint(1);

        assertThat(faults.calls("Publish") + subscription.acked()).isZero();
    }
}
