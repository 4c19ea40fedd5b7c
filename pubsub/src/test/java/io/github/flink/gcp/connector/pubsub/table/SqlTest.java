package io.github.flink.gcp.connector.pubsub.table;

import io.github.flink.gcp.connector.testing.Jobs;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.pubsub.FakePubSub;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

/** Tables on the fake. */
@ExtendWith(FakeGoogleCloudExtension.class)
abstract class SqlTest {
    static final String TOPIC = "projects/acme/topics/clicks";
    static final String SUBSCRIPTION = "projects/acme/subscriptions/reader";

    @AutoClose final Jobs jobs = new Jobs();
    FakeGoogleCloud cloud;
    FakePubSub pubSub;

    @BeforeEach
    void createResources(FakeGoogleCloud fake) {
        cloud = fake;
        pubSub = fake.pubSub();
        pubSub.createSubscription(SUBSCRIPTION, TOPIC);
    }

    String table(String name, String columns, String options) {
        return "CREATE TABLE %s (%s) WITH ('connector' = 'pubsub', 'emulator-endpoint' = '%s', %s)"
                .formatted(name, columns, cloud.endpoint(), options);
    }

    /** A table that reads what it writes. */
    String loop(String columns, String options) {
        return table(
                "t",
                columns,
                "'project' = 'acme', 'topic' = 'clicks', 'subscription' = 'reader', " + options);
    }
}
