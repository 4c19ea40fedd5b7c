package io.github.flink.gcp.connector.pubsub.source.reader;

import static io.github.flink.gcp.connector.pubsub.source.reader.ReaderFixture.SUBSCRIPTION;
import static io.github.flink.gcp.connector.pubsub.source.reader.ReaderFixture.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Timestamp;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.testing.CapturedLog;
import io.github.flink.gcp.connector.testkit.Fault;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.junit.jupiter.api.Test;

class PullingTest extends ReaderTest {
    @Test
    void aMessageWakesTheTaskAndCarriesItsPublishTime() throws Exception {
        test.start();
        test.poll();
        CompletableFuture<Void> available = test.reader.isAvailable();
        test.publish(1, 9_000_000);

        test.until(available::isDone);
        test.read(1);
        Timestamp published = test.cloud.pubSub().published(TOPIC).get(0).getPublishTime();
        assertThat(test.lastTimestamp).isEqualTo(Rpc.instant(published).toEpochMilli());
        assertThat(test.records.get(0)).hasSize(9_000_000);
    }

    @Test
    void aTaskBlockedForThreeLeasesOnABacklogSeesNoRedeliveryAndBoundedBuffers() throws Exception {
        test.publish(10_000, 10_000);
        test.start();
        test.read(1);
        test.until(() -> test.metrics.value("bufferedBytes") > 16 << 20);
        test.until(() -> subscription.openStreams() == 0 || subscription.expired() > 0);
        test.until(() -> subscription.unconfirmed() == 0);
        test.passHalfLeases(6);
        assertThat(test.metrics.value("bufferedBytes")).isLessThan(24 << 20);

        test.read(10_000);

        assertThat(subscription.deliveries()).isEqualTo(10_000);
        assertThat(subscription.expired()).isZero();
    }

    @Test
    void anEndedStreamIsReopenedAndItsAckIdsStillWork() throws Exception {
        test.start();
        List<Status> endings =
                List.of(Status.UNAVAILABLE, Status.OK, Status.INTERNAL, Status.UNAUTHENTICATED);
        for (Status ending : endings) {
            test.publish(1, 10);
            test.read(test.records.size() + 1);
            subscription.endStreams(ending);
        }
        test.checkpoint(1);

        test.until(() -> subscription.acked() == endings.size());
        test.run(2);
        assertThat(test.holdsWatermark()).as("the server may have had messages leased").isTrue();
    }

    @Test
    void aSilentStreamIsFoundByPingAndReplacedAndWhatItSwallowedIsWaitedFor() throws Exception {
        test.publish(1, 10);
        test.start();
        test.read(1);
        test.run(3);
        subscription.silenceStreams();
        try (CapturedLog log = new CapturedLog()) {
            assertThat(test.secondsUntil(() -> faults.calls("StreamingPull") == 2)).isLessThan(35);
            assertThat(log.with("pulling from " + SUBSCRIPTION)).hasSize(1);
        }
        test.publish(1, 10);
        test.read(2);
        test.run(2);
        assertThat(test.holdsWatermark()).isTrue();
    }

    @Test
    void aQuietStreamThatAnswersPingsIsKept() throws Exception {
        test.start();
        test.until(() -> subscription.openStreams() == 1);
        test.run(100);

        assertThat(faults.calls("StreamingPull")).isOne();
    }

    @Test
    void anOutageIsLoggedShownAndOutlastedUntilTheStallLimit() throws Exception {
        test.cloud.goDown();
        test.start();
        test.checkpoint(1);
        try (CapturedLog log = new CapturedLog()) {
            test.run(30);
            assertThat(log.with(test.cloud.endpoint() + ". Last status: UNAVAILABLE")).isNotEmpty();
        }
        assertThat(test.metrics.value("oldestUnansweredMillis")).isGreaterThan(25_000);
        test.jump(Duration.ofMinutes(5));
        test.run(5);
        assertThat(test.idle).isFalse();

        test.jump(Duration.ofMinutes(2));
        assertThatThrownBy(() -> test.run(5))
                .hasMessageContainingAll(SUBSCRIPTION, "stallTimeout(...)");
    }

    @Test
    void aStreamThatHasNotWorkedSinceItWasRefusedIsNotTakenForAQuietOne() throws Exception {
        test.settings.set(PubSubSourceOptions.MAX_DELIVERY_PAUSE, Duration.ofSeconds(3));
        faults.next("StreamingPull", 1, Fault.refuse(Status.UNAVAILABLE));
        faults.always("StreamingPull", Fault.stall());
        test.start();
        test.until(() -> faults.calls("StreamingPull") == 2);
        test.run(12);

        assertThat(test.idle).isFalse();
    }

    @Test
    void readingGoesOnAfterTheServerWasDown() throws Exception {
        test.publish(1, 10);
        test.start();
        test.read(1);
        test.cloud.goDown();
        test.run(3);
        test.cloud.comeBack();
        test.cloud.pubSub().publish(TOPIC, "after");

        test.until(() -> test.poll() > 1 && test.records.contains("after"));
    }

    @Test
    void aSubscriptionFoundMissingByTheReaderEndsAFirstStartForGood() throws Exception {
        test.cloud.pubSub().deleteSubscription(SUBSCRIPTION);
        test.start();

        assertThatThrownBy(() -> test.read(1))
                .hasMessageContaining(SUBSCRIPTION + " does not exist")
                .hasCauseInstanceOf(SuppressRestartsException.class);
    }

    @Test
    void aBusyReaderOpensMoreStreams() throws Exception {
        test.downstream = record -> {};
        test.start();

        test.until(() -> {
            test.publish(50, 100_000);
            test.poll();
            return test.metrics.value("pullStreams") > 1 && subscription.openStreams() > 1;
        });
    }
}
