package io.github.flink.gcp.connector.bundle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.cloudtasks.FakeQueue;
import io.github.flink.gcp.connector.testkit.pubsub.FakeSubscription;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/**
 * The bundle among other jars and many jobs, on a real cluster that dies of any uncaught exception.
 */
@ExtendWith(FakeGoogleCloudExtension.class)
@EnabledIfSystemProperty(named = "long", matches = "true")
class ClassLoadingITCase {
    private static final String SUBSCRIPTION = "projects/acme/subscriptions/reader";
    private static final String TOPIC = "projects/acme/topics/clicks";

    @TempDir Path home;
    private FakeQueue queue;
    private String tables;

    @BeforeEach
    void createResources(FakeGoogleCloud cloud) {
        cloud.pubSub().createSubscription(SUBSCRIPTION, TOPIC);
        cloud.bigQuery().createTable("acme.shop.lines", "line STRING");
        queue =
                cloud.cloudTasks()
                        .createQueue("projects/acme/locations/europe-west1/queues/billing");
        tables =
                """
                CREATE TABLE events (line STRING) WITH (%1$s, 'connector' = 'pubsub', 'subscription' = 'reader', 'topic' = 'copies', 'format' = 'raw');
                CREATE TABLE tasks (line STRING) WITH (%1$s, 'connector' = 'cloud-tasks', 'location' = 'europe-west1', 'queue' = 'billing', 'format' = 'raw', 'http.url' = 'https://shop.example');
                CREATE TABLE lines (line STRING) WITH (%1$s, 'connector' = 'bigquery', 'table' = 'acme.shop.lines', 'emulator-rest-endpoint' = '%2$s');
                CREATE TABLE cells (k STRING, cf ROW<line STRING>) WITH (%1$s, 'connector' = 'bigtable', 'instance' = 'main', 'table' = 'cells');
                """
                        .formatted(
                                "'project' = 'acme', 'emulator-endpoint' = '"
                                        + cloud.endpoint()
                                        + "'",
                                cloud.bigQuery().restEndpoint());
    }

    private static String add(Stream<Path> jars) {
        return jars.map(jar -> "ADD JAR '" + jar.toAbsolutePath().normalize() + "';\n")
                .collect(Collectors.joining());
    }

    private static Stream<Path> jarsIn(String folder) throws IOException {
        try (Stream<Path> jars = Files.list(Path.of("target", folder))) {
            return jars.toList().stream();
        }
    }

    @Test
    @Timeout(value = 30, unit = TimeUnit.MINUTES)
    void cancelledJobsThatBringOtherVersionsOfOurLibrariesLeaveNoThreadOrClassLoader(
            FakeGoogleCloud cloud) throws Exception {
        String job =
                """
                EXECUTE STATEMENT SET BEGIN
                  INSERT INTO tasks SELECT * FROM events;
                  INSERT INTO lines SELECT * FROM events;
                  INSERT INTO cells SELECT line, ROW(line) FROM events;
                  INSERT INTO events SELECT * FROM events;
                END;
                """;
        FakeSubscription subscription = cloud.pubSub().subscription(SUBSCRIPTION);
        try (FlinkCluster cluster = new FlinkCluster("2.2", home, List.of())) {
            for (int submitted = 0; submitted < 50; submitted += 4) {
                cluster.sql(
                        add(jarsIn("other-versions"))
                                + add(Stream.of(BundleITCase.BUNDLE))
                                + tables
                                + job.repeat(4));
                cluster.until(() -> subscription.openStreams() == 4);
                IntStream.range(0, 40).forEach(i -> cloud.pubSub().publish(TOPIC, "x"));
                cluster.until(() -> subscription.unacked() == 0);
                cluster.cancelJobs();
            }

            assertThat(cluster.jobStates()).containsOnly("CANCELED");
            for (String role : List.of("taskexecutor", "standalonesession")) {
                await().pollInterval(Duration.ofSeconds(2))
                        .atMost(Duration.ofMinutes(2))
                        .untilAsserted(() -> {
                            assertThat(cluster.jcmd(role, "Thread.print").lines())
                                    .noneMatch(line -> line.matches("\"(flink-gcp|grpc).*"));
                            assertThat(
                                            cluster.jcmd(role, "GC.class_histogram")
                                                    .lines()
                                                    .filter(line ->
                                                            line.endsWith("ChildFirstClassLoader")))
                                    .as(role)
                                    .isEmpty();
                        });
            }
        }
    }

    @Test
    void theBundleInLibWorksBesideAJobsPlainJarsOrNamesTheRemedy(FakeGoogleCloud cloud)
            throws Exception {
        try (FlinkCluster cluster = new FlinkCluster("2.2", home, List.of(BundleITCase.BUNDLE))) {
            assertThat(
                            cluster.trySql(
                                    add(
                                                    jarsIn("plain")
                                                            .filter(jar ->
                                                                    !jar.toString()
                                                                            .contains(
                                                                                    "gcp-cloudtasks")))
                                            + tables
                                            + "INSERT INTO tasks VALUES ('x');"))
                    .contains("add this connector's plain jar to the job too");

            cloud.pubSub().publish(TOPIC, "x");
            cluster.sql(add(jarsIn("plain")) + tables + "INSERT INTO tasks SELECT * FROM events;");
            cluster.until(() -> queue.createdBodies().equals(List.of("x")));
        }
    }
}
