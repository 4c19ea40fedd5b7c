package io.github.flink.gcp.connector.pubsub.source.reader;

import static com.google.common.base.Preconditions.checkArgument;
import static io.github.flink.gcp.connector.pubsub.source.reader.ReaderFixture.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.pubsub.source.enumerator.SubscriptionSplit;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RestartThrottleTest extends ReaderTest {
    private static final String DEAD_LETTER_TOPIC = TOPIC + "-dead";

    private List<SubscriptionSplit> state = List.of();
    private long checkpointId;

    private void createSubscription(int backoffSeconds) {
        Subscription.Builder definition = Subscription.newBuilder();
        definition
                .getDeadLetterPolicyBuilder()
                .setDeadLetterTopic(DEAD_LETTER_TOPIC)
                .setMaxDeliveryAttempts(5);
        if (backoffSeconds > 0) {
            definition
                    .getRetryPolicyBuilder()
                    .getMinimumBackoffBuilder()
                    .setSeconds(backoffSeconds);
        }
        test.cloud.pubSub().createTopic(DEAD_LETTER_TOPIC);
        subscription = test.recreate(definition);
    }

    /** Emits all that is leased, completes a checkpoint, and lets a second pass. */
    private void runCheckpointInterval() throws IOException {
        test.jump(Duration.ofSeconds(1));
        test.until(() -> subscription.unconfirmed() == 0);
        test.poll();
        state = test.checkpoint(++checkpointId);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 10})
    void deadLettersAtMostOneResponseWithMessageThatFailsJob(int backoffSeconds) throws Exception {
        createSubscription(backoffSeconds);
        test.publish(9500, 1);
        test.cloud.pubSub().publish(TOPIC, "poison");
        test.publish(499, 1);
        test.downstream = record -> checkArgument(!record.equals("poison"), "poison");
        test.start();
        test.until(() -> subscription.leased() == 10_000);

        while (test.cloud.pubSub().published(DEAD_LETTER_TOPIC).isEmpty()) {
            try {
                if (backoffSeconds > 0) {
                    test.cloud.pubSub().publish(TOPIC, "fresh");
                }
                runCheckpointInterval();
            } catch (IllegalArgumentException _) {
                test.restart(state, 20 + backoffSeconds);
                test.until(() -> subscription.openStreams() == 1);
            }
        }

        assertThat(test.cloud.pubSub().publishedText(DEAD_LETTER_TOPIC))
                .contains("poison")
                .hasSizeLessThanOrEqualTo(1000);
    }

    @Test
    void readsAtFullSpeedAfterFirstCheckpointOfSingleRestart() throws Exception {
        createSubscription(0);
        test.publish(5000, 1);
        test.restart(state, 20);
        test.read(1000);
        assertThat(subscription.leased()).isEqualTo(1000);

        test.checkpoint(1);

        test.secondsUntil(() -> test.poll() == 5000);
    }

    @Test
    void readsAtFullSpeedWithoutCheckpointIfSubscriptionHasNoDeadLetterPolicy() throws Exception {
        test.publish(5000, 1);
        test.restart(state, 20);

        test.secondsUntil(() -> test.poll() == 5000);
        assertThat(subscription.acked()).isZero();
    }
}
