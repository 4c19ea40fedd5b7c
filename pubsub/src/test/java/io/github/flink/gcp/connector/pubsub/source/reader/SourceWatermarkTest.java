package io.github.flink.gcp.connector.pubsub.source.reader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.testing.CapturedLog;
import io.github.flink.gcp.connector.testkit.Rpc;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SourceWatermarkTest extends ReaderTest {
    @Test
    void itIdlesBeforeTheFirstMessageThenFollowsTheClockWhileDrainedAndCountsLateMessages()
            throws Exception {
        test.settings.set(PubSubSourceOptions.OWN_WATERMARKS, true);
        test.settings.set(PubSubSourceOptions.TIMESTAMP_ATTRIBUTE, "at");
        test.settings.set(PubSubSourceOptions.MAX_DELIVERY_PAUSE, Duration.ofSeconds(12));
        test.start();
        test.secondsUntil(() -> test.poll() == 0 && test.idle);
        assertThat(test.watermark).isEqualTo(Long.MIN_VALUE);

        test.publish("first", message -> message.putAttributes("at", "1000"));
        test.read(1);
        test.checkpoint(1);
        test.secondsUntil(
                () -> test.poll() == 1 && test.watermark > System.currentTimeMillis() - 60_000);
        assertThat(test.idle).isFalse();
        test.publish("late", message -> message.putAttributes("at", "2000"));
        try (CapturedLog log = new CapturedLog()) {
            test.read(2);
            assertThat(log.with("is late"))
                    .singleElement()
                    .asString()
                    .contains(
                            ReaderFixture.SUBSCRIPTION,
                            "1970-01-01T00:00:02Z",
                            "maxDeliveryPause(...)");
        }
        assertThat(test.metrics.value("lateMessages")).isOne();
    }

    @Test
    void aSilentStreamIsNotTakenForADrainedSubscription() throws Exception {
        test.settings.set(PubSubSourceOptions.OWN_WATERMARKS, true);
        test.settings.set(PubSubSourceOptions.MAX_DELIVERY_PAUSE, Duration.ofSeconds(6));
        test.start();
        test.publish(1, 5);
        test.read(1);
        subscription.silenceStreams();

        test.run(14);

        assertThat(test.watermark).isEqualTo(Long.MIN_VALUE);
    }

    @ParameterizedTest
    @CsvSource({
        "1500, 1500",
        "' -7 ', -7",
        "1970-01-01T00:00:01.5Z, 1500",
        "1970-01-01 01:00:02+01:00, 2000",
        "1970-01-01t00:00:03z, 3000"
    })
    void anAttributeGivesTheEventTime(String value, long millis) throws Exception {
        test.settings.set(PubSubSourceOptions.TIMESTAMP_ATTRIBUTE, "at");
        test.publish("x", message -> message.putAttributes("a", "1").putAttributes("at", value));
        test.publish(
                "y", message -> message.setPublishTime(Rpc.timestamp(Instant.ofEpochMilli(77))));
        test.start();

        test.read(1);
        assertThat(test.lastTimestamp).isEqualTo(millis);
        test.read(2);
        assertThat(test.lastTimestamp).isEqualTo(77);
    }

    @ParameterizedTest
    @ValueSource(strings = {"noon", "1970-01-01T00:00:01", "1700000000000000", "1.5"})
    void anAttributeThatIsNoTimeMakesABadMessage(String value) throws Exception {
        test.settings.set(PubSubSourceOptions.TIMESTAMP_ATTRIBUTE, "at");
        test.publish("x", message -> message.putAttributes("at", value));
        test.start();

        assertThatThrownBy(() -> test.read(1)).hasStackTraceContaining("attribute 'at' is no time");
    }
}
