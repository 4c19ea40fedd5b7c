package io.github.flink.gcp.connector.pubsub.source.reader;

import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.Faults;
import io.github.flink.gcp.connector.testkit.pubsub.FakeSubscription;
import java.io.IOException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

/** Gives each test a reader that is not yet started. */
@ExtendWith(FakeGoogleCloudExtension.class)
abstract class ReaderTest {
    ReaderFixture test;
    FakeSubscription subscription;
    Faults faults;

    @BeforeEach
    void prepare(FakeGoogleCloud cloud) {
        test = new ReaderFixture(cloud);
        subscription = test.subscription();
        faults = cloud.faults();
    }

    @AfterEach
    void close() throws IOException {
        faults.clear();
        test.close();
    }
}
