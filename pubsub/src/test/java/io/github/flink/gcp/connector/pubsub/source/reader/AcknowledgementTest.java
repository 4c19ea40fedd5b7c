package io.github.flink.gcp.connector.pubsub.source.reader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.testing.CapturedLog;
import io.github.flink.gcp.connector.testkit.Fault;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import org.apache.flink.configuration.MemorySize;
import org.junit.jupiter.api.Test;

class AcknowledgementTest extends ReaderTest {
    @Test
    void aCheckpointAcknowledgesExactlyWhatWasEmittedBeforeIt() throws Exception {
        test.publish(100, 10);
        test.start();
        test.read(30);
        test.reader.snapshotState(1);
        test.read(70);
        test.until(() -> subscription.unconfirmed() == 0);
        assertThat(subscription.acked()).isZero();

        test.reader.notifyCheckpointComplete(1);
        test.close();

        assertThat(subscription.acked()).isEqualTo(30);
        assertThat(subscription.nacked()).isEqualTo(70);
    }

    @Test
    void aLaterNoticeCoversLostAndAbortedCheckpoints() throws Exception {
        test.publish(100, 10);
        test.start();
        for (int id = 1; id <= 4; id++) {
            test.read(20 * id);
            test.reader.snapshotState(id);
        }
        test.reader.notifyCheckpointAborted(2);
        test.reader.notifyCheckpointComplete(3);
        test.reader.notifyCheckpointComplete(1);

        test.until(() -> test.metrics.value("messagesAcked") == 60);
        assertThat(test.metrics.value("pendingAcks")).isEqualTo(40);
        assertThat(test.metrics.value("numRecordsIn")).isEqualTo(80);
    }

    @Test
    void closingFinishesTheAcksAndLeavesWhatAPendingCheckpointCoversToItsLease() throws Exception {
        faults.next("Acknowledge", 2, Fault.refuse(Status.UNAVAILABLE));
        test.publish(100, 10);
        test.start();
        test.read(10);
        test.checkpoint(1);
        test.read(60);
        test.reader.snapshotState(2);
        Thread.currentThread().interrupt();

        test.close();

        assertThat(Thread.interrupted()).isTrue();
        assertThat(List.of(subscription.acked(), subscription.leased(), subscription.nacked()))
                .containsExactly(10L, 50L, 40L);
        assertThat(Thread.getAllStackTraces().keySet())
                .noneMatch(t -> t.getName().startsWith("flink-gcp-"));
    }

    @Test
    void manyIdsAreSplitOverRequestsWithinTheLimit() throws Exception {
        test.publish(20_000, 1);
        test.start();
        test.read(20_000);
        test.checkpoint(1);

        test.until(() -> subscription.unacked() == 0);
        assertThat(faults.calls("Acknowledge")).isGreaterThanOrEqualTo(20);
    }

    @Test
    void leasesAreExtendedUntilASlowCheckpointComesAndNoLonger() throws Exception {
        test.publish(50, 10);
        test.start();
        test.read(50);
        test.until(() -> subscription.unconfirmed() == 0);
        test.passHalfLeases(10);
        test.checkpoint(1);
        test.until(() -> subscription.unacked() == 0);
        long calls = faults.calls("ModifyAckDeadline");
        test.run(30);

        assertThat(test.records).hasSize(50);
        assertThat(faults.calls("ModifyAckDeadline")).isEqualTo(calls);
    }

    @Test
    void aLostAckOnlyRepeatsItsMessage() throws Exception {
        faults.next("Acknowledge", 1, Fault.ignore());
        test.publish(1, 10);
        test.start();
        test.read(1);
        test.checkpoint(1);
        test.secondsUntil(() -> test.poll() == 2);
        test.checkpoint(2);

        test.until(() -> subscription.unacked() == 0);
    }

    @Test
    void aFullAckWindowStopsReadingSaysWhatToChangeAndOpensAtTheCheckpoint() throws Exception {
        test.settings.set(PubSubSourceOptions.MAX_DELIVERY_PAUSE, Duration.ofSeconds(3));
        test.settings.set(PubSubSourceOptions.ACK_WINDOW, new MemorySize(10_000));
        test.publish(100, 10);
        try (CapturedLog log = new CapturedLog()) {
            test.start();
            test.read(100);
            test.secondsUntil(() -> subscription.openStreams() == 0);
            test.publish(100, 10);
            test.run(10);

            assertThat(log.with("ack window"))
                    .singleElement()
                    .asString()
                    .contains("execution.checkpointing.interval", "maxPendingAckBytes(...)");
        }
        assertThat(test.records).hasSize(100);
        assertThat(test.idle).isFalse();
        assertThat(test.metrics.value("ackWindowUsage")).isOne();

        test.checkpoint(1);
        test.read(200);
    }

    @Test
    void withoutCheckpointsItWarnsAfterAMinuteAndFailsAfterTen() throws Exception {
        test.start();
        try (CapturedLog log = new CapturedLog()) {
            test.jump(Duration.ofSeconds(50));
            test.poll();
            assertThat(log.with("No checkpoint")).isEmpty();
            test.run(12);
            test.jump(Duration.ofMinutes(8));
            test.run(2);
            assertThat(log.with("execution.checkpointing.interval")).hasSize(1);
        }
        assertThatThrownBy(() -> test.run(60))
                .hasMessageContainingAll(
                        "execution.checkpointing.interval", "firstCheckpointTimeout(...)");
    }

    @Test
    void checkpointsThatStopCompletingFailTheJobToo() throws Exception {
        test.publish(1, 10);
        test.start();
        test.read(1);
        test.checkpoint(1);
        test.until(() ->
                test.metrics.value("messagesAcked") == 1
                        && test.metrics.value("oldestUnansweredMillis") == 0);
        test.jump(Duration.ofMinutes(59));
        test.run(2);
        test.reader.snapshotState(2);

        assertThatThrownBy(() -> test.run(61)).hasMessageContaining("No checkpoint has completed");
    }

    @Test
    void aRefusedAckFailsTheJob() throws Exception {
        faults.always("Acknowledge", Fault.refuse(Status.PERMISSION_DENIED));
        test.publish(1, 10);
        test.start();
        test.read(1);
        test.checkpoint(1);

        assertThatThrownBy(() -> test.read(2)).hasMessageContaining("roles/pubsub.subscriber");
    }
}
