package io.github.flink.gcp.connector.pubsub.source.reader;

import static io.github.flink.gcp.connector.pubsub.source.reader.ReaderFixture.SUBSCRIPTION;
import static io.github.flink.gcp.connector.pubsub.source.reader.ReaderFixture.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.testing.RecordedMetrics;
import io.github.flink.gcp.connector.testkit.Fault;
import io.github.flink.gcp.connector.testkit.Rpc;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EventTimeTest extends ReaderTest {
    @BeforeEach
    void shortenMaxDeliveryPause() {
        // A stream is empty after 18 s.
        test.settings.set(PubSubSourceOptions.MAX_DELIVERY_PAUSE, Duration.ofSeconds(12));
    }

    @Test
    void goesIdleOnlyAfterStreamIsEmpty() throws Exception {
        test.publish(30, 10);
        test.start();
        for (int second = 1; second < 30; second++) {
            test.read(second);
            test.jump(Duration.ofSeconds(1));
            assertThat(test.idle).isFalse();
        }

        test.secondsUntil(() -> test.poll() == 30 && test.idle);
        assertThat(test.outputs).isEmpty();

        test.publish(1, 10);
        test.read(31);
        assertThat(test.idle).isFalse();
    }

    @Test
    void staysActiveWhileStreamMayBeAtItsOutstandingLimit() throws Exception {
        subscription.faults().limitOutstandingMessages(100);
        test.publish(101, 10);
        test.start();
        test.read(100);

        test.run(40);
        assertThat(test.idle).isFalse();

        test.checkpoint(1);
        test.read(101);
        test.checkpoint(2);
        test.secondsUntil(() -> test.poll() == 101 && test.idle);
    }

    @Test
    void retainsOutputWhenSplitIsPaused() throws Exception {
        test.publish(1, 10);
        test.start();
        test.read(1);
        test.reader.pauseOrResumeSplits(List.of(SUBSCRIPTION), List.of());

        test.secondsUntil(() -> test.poll() == 1 && test.idle);

        assertThat(test.outputs).containsExactly(SUBSCRIPTION);
    }

    @Test
    void staysActiveAndHoldsWatermarkWhenStreamIsUnresponsive() throws Exception {
        test.publish(1, 10);
        test.start();
        test.read(1);
        test.run(10);

        subscription.silenceStreams();

        test.secondsUntil(() -> {
            test.poll();
            assertThat(test.idle).isFalse();
            return test.holdsWatermark();
        });
        assertThat(test.metrics.value("watermarkHoldReason")).isEqualTo(4);
    }

    @Test
    void pausesOnlyTheSubscriptionThatIsAhead() throws Exception {
        String behind = SUBSCRIPTION + "-behind";
        test.cloud.pubSub().createSubscription(behind, TOPIC + "-behind");
        test.settings.set(PubSubSourceOptions.OWN_WATERMARKS, true);
        test.start(
                ReaderFixture.createSplit(SUBSCRIPTION, false, 0),
                ReaderFixture.createSplit(behind, false, 0));
        PubsubMessage old =
                PubsubMessage.newBuilder()
                        .setData(ByteString.copyFromUtf8("old"))
                        .setPublishTime(Rpc.timestamp(Instant.EPOCH))
                        .build();
        for (int second = 1; second <= 25; second++) {
            test.cloud.pubSub().publish(TOPIC + "-behind", old);
            test.read(second);
            test.jump(Duration.ofSeconds(1));
        }

        test.reader.pauseOrResumeSplits(List.of(SUBSCRIPTION, behind), List.of());
        test.publish(5, 10);
        test.cloud.pubSub().publish(TOPIC + "-behind", old);
        test.until(() -> test.metrics.value("messagesReceived") == 31);
        assertThat(test.poll()).isEqualTo(26);

        test.reader.pauseOrResumeSplits(List.of(), List.of(SUBSCRIPTION));
        assertThat(test.reader.isAvailable()).isDone();
        assertThat(test.poll()).isEqualTo(31);
    }

    @ParameterizedTest
    @CsvSource({"false, 0, false", "true, 0, true", "false, 1, true"})
    void holdsWatermarkForRedeliveriesAfterRestoreOrRestart(
            boolean restored, int attempt, boolean held) throws Exception {
        test.metrics = new RecordedMetrics(attempt);
        test.start(ReaderFixture.createSplit(SUBSCRIPTION, restored, 20));

        test.run(25);
        assertThat(test.holdsWatermark()).isEqualTo(held);

        test.secondsUntil(() -> test.poll() == 0 && !test.holdsWatermark());
    }

    @Test
    void holdsWatermarkWhenReceiptIsRejected() throws Exception {
        subscription = test.recreate(Subscription.newBuilder().setEnableExactlyOnceDelivery(true));
        AtomicBoolean first = new AtomicBoolean(true);
        subscription.failAckIds(
                _ -> first.getAndSet(false) ? "PERMANENT_FAILURE_INVALID_ACK_ID" : null);
        test.start();
        test.run(1);
        assertThat(test.holdsWatermark()).isFalse();

        test.publish(1, 10);
        test.read(1);
        test.run(2);

        assertThat(test.holdsWatermark()).isTrue();
    }

    @Test
    void waitsForOrderingKeyWhileAckCallsFail() throws Exception {
        subscription = test.recreate(Subscription.newBuilder().setEnableMessageOrdering(true));
        subscription.oneBatchPerKey(true);
        test.settings.set(PubSubSourceOptions.OWN_WATERMARKS, true);
        faults.always("Acknowledge", Fault.stall());
        test.start();
        test.publish("first", message -> message.setOrderingKey("blocked"));
        test.read(1);
        test.publish("second", message -> message.setOrderingKey("blocked"));
        long blockedMillis = test.cloud.clock().millis();

        for (int second = 1; second <= 30; second++) {
            test.publish(1, 10);
            test.read(1 + second);
            test.checkpoint(second);
            test.jump(Duration.ofSeconds(1));
        }

        assertThat(test.watermark).isLessThan(blockedMillis);
    }

    @Test
    void followsClockBeforeFirstMessageWhenEventTimeIsPublishTime() throws Exception {
        test.settings.set(PubSubSourceOptions.OWN_WATERMARKS, true);
        test.start();

        test.secondsUntil(() -> test.poll() == 0 && test.watermark > Long.MIN_VALUE);

        assertThat(test.idle).isFalse();
    }
}
