package io.github.flink.gcp.connector.results;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flink.gcp.connector.results.Scenario.Pipeline;
import io.github.flink.gcp.connector.results.Scenario.Watermarks;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Deliveries that make messages late unless the source waits for them. Several run at once. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class EventTimeITCase {
    @AutoClose private final ResultCluster cluster = new ResultCluster();

    @AutoClose private final ExecutorService executor = Executors.newFixedThreadPool(5);

    EventTimeITCase() throws Exception {}

    @TestFactory
    List<DynamicTest> endsWithTheModelsState(@TempDir Path directory) {
        Map<String, Scenario> scenarios = new LinkedHashMap<>();
        for (Watermarks watermarks : List.of(Watermarks.SOURCE, Watermarks.PUBLISH_TIME)) {
            Map.<String, Consumer<Scenario>>of(
                            "a silent stream in a backlog",
                            EventTimeITCase::pauseStreamInBacklog,
                            "watermark alignment in a backlog",
                            EventTimeITCase::alignWatermarksInBacklog,
                            "a slow seek",
                            EventTimeITCase::delaySeek,
                            "an unreadable retry policy",
                            EventTimeITCase::crashWithUnreadableRetryPolicy,
                            "rejected receipts",
                            EventTimeITCase::rejectReceipts,
                            "streams that end with messages leased",
                            EventTimeITCase::endStreams,
                            "a crash as exactly-once traffic stops",
                            EventTimeITCase::crashAsTrafficStops)
                    .forEach((name, setUp) -> {
                        Scenario scenario = new Scenario(1, Pipeline.WINDOW);
                        scenario.watermarks = watermarks;
                        setUp.accept(scenario);
                        scenarios.put(name + ", " + watermarks, scenario);
                    });
        }
        scenarios.put("a restart with alignment and an idle subtask", createRestartWithAlignment());
        scenarios.put("duplicates behind a backlog", createDuplicatesBehindBacklog());

        List<DynamicTest> tests = new ArrayList<>();
        scenarios.forEach((name, scenario) -> {
            Future<List<String>> problems =
                    executor.submit(() -> ScenarioRun.run(scenario, cluster, directory));
            tests.add(
                    DynamicTest.dynamicTest(
                            name, () -> assertThat(problems.get()).as(name).isEmpty()));
        });
        return tests;
    }

    private static void pauseStreamInBacklog(Scenario scenario) {
        scenario.backlogEvents = 1500;
        scenario.addFault(
                -1, "slow streams", faults -> faults.getDeliveryFaults().limitStreamRate(5));
        scenario.addFault(
                20,
                "a pause",
                faults -> faults.getDeliveryFaults().pauseStream(0, Duration.ofSeconds(8)));
        scenario.addFault(
                85,
                "a pause of both streams",
                faults -> {
                    faults.getDeliveryFaults().pauseStream(0, Duration.ofSeconds(50));
                    faults.getDeliveryFaults().pauseStream(1, Duration.ofSeconds(60));
                });
    }

    /** The subtask that is ahead is not polled, and so sends no reports. */
    private static void alignWatermarksInBacklog(Scenario scenario) {
        scenario.sql = false;
        scenario.alignedWatermarks = true;
        scenario.backlogEvents = 800;
        scenario.addFault(
                -1, "slow streams", faults -> faults.getDeliveryFaults().limitStreamRate(4));
    }

    private static void delaySeek(Scenario scenario) {
        scenario.replay = true;
        scenario.backlogEvents = 200;
        scenario.liveSeconds = 70;
        scenario.addFault(
                -1,
                "a slow seek",
                faults -> faults.getDeliveryFaults().delaySeeks(Duration.ofSeconds(55)));
    }

    private static void crashWithUnreadableRetryPolicy(Scenario scenario) {
        scenario.maxBackoffSeconds = 300;
        scenario.liveSeconds = 220;
        scenario.addFault(-1, "an unreadable subscription", FaultInjector::denySubscriptionLookup);
        scenario.addFault(20, "a crash", FaultInjector::crash);
    }

    private static void rejectReceipts(Scenario scenario) {
        scenario.exactlyOnceSubscription = true;
        scenario.maxBackoffSeconds = 100;
        scenario.liveSeconds = 220;
        scenario.addFault(100, "rejected receipts", FaultInjector::rejectAckIds);
    }

    private static void endStreams(Scenario scenario) {
        scenario.maxBackoffSeconds = 80;
        scenario.liveSeconds = 220;
        scenario.addFault(100, "ended streams", FaultInjector::endStreamsWithLeasedMessages);
    }

    private static void crashAsTrafficStops(Scenario scenario) {
        scenario.exactlyOnceSubscription = true;
        scenario.maxBackoffSeconds = 200;
        scenario.liveSeconds = 100;
        scenario.addFault(100, "a crash", FaultInjector::crash);
    }

    /** One subtask has a watermark before the restart and no message after it. */
    private static Scenario createRestartWithAlignment() {
        Scenario scenario = new Scenario(1, Pipeline.WINDOW);
        scenario.sql = false;
        scenario.watermarks = Watermarks.PUBLISH_TIME;
        scenario.alignedWatermarks = true;
        scenario.parallelism = 3;
        scenario.liveSeconds = 130;
        scenario.addFault(
                120,
                "a crash, then skewed streams",
                faults -> {
                    faults.getDeliveryFaults().alternateStreams(false);
                    faults.crash();
                });
        return scenario;
    }

    /** The backlog takes over three times as long as ids are retained. */
    private static Scenario createDuplicatesBehindBacklog() {
        Scenario scenario = new Scenario(1, Pipeline.PASS_THROUGH);
        scenario.deduplicationSeconds = 60;
        scenario.backlogEvents = 1500;
        scenario.addFault(
                -1,
                "slow streams that redeliver last",
                faults -> {
                    faults.getDeliveryFaults().limitStreamRate(3);
                    faults.getDeliveryFaults().redeliverAfterBacklog(true);
                });
        scenario.addFault(20, "lost acks", faults -> faults.loseAcks(25));
        scenario.addFault(40, "a crash", FaultInjector::crash);
        return scenario;
    }
}
