package io.github.flink.gcp.connector.pubsub;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.pubsub.source.OrderingMode;
import io.github.flink.gcp.connector.testing.Jobs;
import io.github.flink.gcp.connector.testing.Trouble;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Fault;
import io.github.flink.gcp.connector.testkit.pubsub.FakeSubscription;
import io.grpc.Status;
import java.nio.file.Path;
import java.time.Duration;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@ExtendWith(FakeGoogleCloudExtension.class)
class OrderITCase {
    @AutoClose private final Jobs jobs = new Jobs().restarting();

    @ParameterizedTest
    @CsvSource({
        "PER_KEY, false",
        "PER_KEY, true",
        "PER_KEY_PARALLEL, false",
        "PER_KEY_PARALLEL, true"
    })
    void eachKeyKeepsItsOrderFromSinkToSourceThroughFaultsAndARescale(
            OrderingMode mode,
            boolean oneBatchPerKey,
            FakeGoogleCloud cloud,
            @TempDir Path savepoints)
            throws Exception {
        String name = "projects/acme/subscriptions/ordered";
        cloud.pubSub().createTopic("projects/acme/topics/clicks");
        cloud.pubSub()
                .createSubscription(
                        Subscription.newBuilder()
                                .setName(name)
                                .setTopic("projects/acme/topics/clicks")
                                .setEnableMessageOrdering(true)
                                .build());
        FakeSubscription subscription = cloud.pubSub().subscription(name);
        subscription.oneBatchPerKey(oneBatchPerKey);
        cloud.faults().randomly("Publish", 0.2, 1, Fault.loseResponse(Status.UNAVAILABLE));
        cloud.faults().next("Acknowledge", 3, Fault.ignore());
        OrderedRelay relay = new OrderedRelay(jobs, cloud.endpoint());
        Trouble.armAll();

        relay.publish(0, 2000);
        JobClient job = relay.read(mode);
        long[] end = {2000};
        jobs.until(() -> {
            cloud.clock().advance(Duration.ofSeconds(1));
            if (relay.hasReached(end[0]) && !Trouble.stillArmed().isEmpty()) {
                relay.publish(end[0], end[0] + 100);
                end[0] += 100;
            }
            return Trouble.stillArmed().isEmpty()
                    && relay.hasReached(end[0])
                    && subscription.unacked() == 0;
        });
        // Only the job that has restarted for the last time can acknowledge these.
        relay.publish(end[0], end[0] + 100);
        end[0] += 100;
        jobs.until(() -> {
            cloud.clock().advance(Duration.ofSeconds(1));
            return relay.hasReached(end[0]) && subscription.unacked() == 0;
        });
        subscription.silenceStreams();
        relay.publish(end[0], end[0] + 1000);
        subscription.endStreams(Status.UNAVAILABLE);
        relay.publish(end[0] + 1000, end[0] + 2000);
        jobs.stopToResume(job, savepoints);
        jobs.with("parallelism.default", "3");
        relay.read(mode);

        jobs.until(() -> {
            cloud.clock().advance(Duration.ofSeconds(1));
            return relay.hasReached(end[0] + 2000);
        });
        assertThat(cloud.pubSub().published("projects/acme/topics/clicks"))
                .hasSizeGreaterThan((int) end[0] + 2000);
    }
}
