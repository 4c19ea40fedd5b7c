package io.github.flink.gcp.connector.bundle;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.io.Closer;
import io.github.flink.gcp.connector.testing.GeneratedCertificate;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.Fault;
import io.grpc.Status;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * One SQL pipeline through all four services on a real cluster, over TLS with expiring tokens,
 * under every fault. The fakes and the ledger are in this process. {@code -Dlong} makes the faults
 * last 60 s and adds the slow ones. {@code -Dflink} chooses the cluster, and {@code -Dminutes} how
 * long the transient faults go on.
 */
class FaultRunITCase {
    static final boolean LONG = Boolean.getBoolean("long");
    private static final int FAULT_SECONDS = LONG ? 60 : 2;
    private static final List<String> METHODS =
            List.of(
                    "Publish",
                    "Acknowledge",
                    "ModifyAckDeadline",
                    "CreateTask",
                    "AppendRows",
                    "FlushRows",
                    "MutateRows",
                    "ReadRows");

    @TempDir Path folder;
    private FakeGoogleCloud cloud;
    private LoopbackProxy network;
    private TokenServer tokens;
    private Ledger ledger;
    private FlinkCluster cluster;
    private String pipeline;

    @Test
    @Timeout(value = 2, unit = TimeUnit.HOURS)
    void nothingIsLostAndNothingRepeatedThatIsPromisedOnce() throws Exception {
        GeneratedCertificate certificate = GeneratedCertificate.writeTo(folder.resolve("tls.p12"));
        try (Closer all = Closer.create()) {
            cloud = own(all, FakeGoogleCloud.startWithTls(certificate.keys()));
            cloud.faults().requireAuthorization(TokenServer::isValid);
            network =
                    own(
                            all,
                            new LoopbackProxy(
                                    javax.net.ServerSocketFactory.getDefault(), cloud.endpoint()));
            LoopbackProxy rest =
                    own(
                            all,
                            new LoopbackProxy(
                                    certificate.server().getServerSocketFactory(),
                                    cloud.bigQuery().restEndpoint()));
            tokens = own(all, new TokenServer(certificate));
            ledger = own(all, new Ledger(cloud));
            pipeline =
                    Ledger.pipeline(
                            "'endpoint' = '%s', 'service-account-key-file' = '%s'"
                                    .formatted(network.endpoint(), tokens.writeCredentials(folder)),
                            rest.endpoint(),
                            network.endpoint());
            cluster =
                    own(
                            all,
                            new FlinkCluster(
                                    System.getProperty("flink", "2.2"),
                                    Files.createDirectory(folder.resolve("flink")),
                                    List.of(BundleITCase.BUNDLE),
                                    certificate.trust()));
            run();
        }
    }

    private static <T extends AutoCloseable> T own(Closer all, T resource) {
        all.register(() -> ThrowingRunnable.unchecked(resource::close).run());
        return resource;
    }

    private void run() throws Exception {
        submit("SET 'parallelism.default' = '2';");
        ledger.start();
        survive("the start", () -> {});
        Instant end = Instant.now().plus(Duration.ofMinutes(Long.getLong("minutes", 0)));
        List<FlinkCluster.Usage> usage = new ArrayList<>();
        do {
            transientFaults();
            usage.add(cluster.taskManagerUsage());
            report(Iterables.getLast(usage));
        } while (Instant.now().isBefore(end));
        assertThat(cluster.restarts()).as(cluster.exceptions()).isZero();
        if (Integer.getInteger("minutes", 0) > 0) {
            checkFlat(usage);
        }

        if (LONG) {
            survive("kill -9", cluster::killTaskManager);
        }
        survive(
                "a savepoint and a rescale",
                () ->
                        submit(
                                "SET 'execution.state-recovery.path' = '"
                                        + cluster.stopWithSavepoint()
                                        + "';\nSET 'parallelism.default' = '3';\nSET 'execution.checkpointing.unaligned.enabled' = 'true';"));
        survive("kill -9 with unaligned checkpoints", cluster::killTaskManager);
        ledger.close();
        try {
            cluster.until(ledger::isComplete);
        } finally {
            // Also after a timeout, since it names what is missing.
            report(ledger.check());
        }
    }

    private void submit(String settings) throws Exception {
        cluster.sql(
                settings
                        + "\nSET 'restart-strategy.type' = 'exponential-delay';\nSET 'table.local-time-zone' = 'UTC';\n"
                        + pipeline);
    }

    private void transientFaults() throws Exception {
        survive("reset connections", network::reset);
        survive("GOAWAY", cloud::goAway);
        survive(
                "quota errors",
                () -> {
                    METHODS.forEach(method ->
                            cloud.faults()
                                    .randomly(
                                            method,
                                            0.3,
                                            method.length(),
                                            Fault.refuse(Status.RESOURCE_EXHAUSTED)));
                    pass(FAULT_SECONDS / 2);
                    cloud.faults().clear();
                });
        survive(
                "an outage",
                () -> {
                    int logged = cluster.taskManagerLog().length();
                    cloud.goDown();
                    pass(FAULT_SECONDS / 2);
                    if (LONG) {
                        assertThat(cluster.taskManagerLog().substring(logged))
                                .containsPattern("No progress for .* projects/acme/.*UNAVAILABLE");
                        cluster.until(
                                () -> cluster.greatestMetric("oldestUnansweredMillis") > 10_000);
                    }
                    pass(FAULT_SECONDS / 2);
                    cloud.comeBack();
                });
        if (LONG) {
            survive("silent connections", network::silence);
            survive(
                    "a failing token endpoint",
                    () -> {
                        tokens.failing = true;
                        ledger.subscription.endStreams(Status.UNAUTHENTICATED);
                        // The tokens in use last up to 55 s more.
                        pass(55 + FAULT_SECONDS / 2);
                        assertThat(tokens.refused).hasPositiveValue();
                        tokens.failing = false;
                    });
        }
    }

    /** Lets this many seconds' events be published. */
    private void pass(int seconds) {
        int end = ledger.published() + seconds * Ledger.PER_SECOND;
        cluster.until(() -> ledger.published() >= end);
    }

    /** Returns when the job has checkpointed events from after the fault, and has no backlog. */
    private void survive(String name, ThrowingRunnable<Exception> fault) throws Exception {
        Instant start = Instant.now();
        fault.run();
        long acked = ledger.subscription.acked();
        cluster.until(() ->
                ledger.subscription.acked() > acked + 2 * Ledger.PER_SECOND
                        && ledger.subscription.unacked() - (LONG ? 0 : ledger.subscription.leased())
                                < 3 * Ledger.PER_SECOND);
        report(
                "Survived %s in %d s, with %d restarts"
                        .formatted(
                                name,
                                Duration.between(start, Instant.now()).toSeconds(),
                                cluster.restarts()));
    }

    /**
     * Compares the last round with that in the middle, when the window of de-duplication is full.
     */
    private static void checkFlat(List<FlinkCluster.Usage> usage) {
        assertThat(usage).as("Give the run enough minutes for three rounds").hasSizeGreaterThan(2);
        FlinkCluster.Usage middle = usage.get(usage.size() / 2);
        FlinkCluster.Usage last = Iterables.getLast(usage);
        assertThat(last.heapKib()).isLessThan(middle.heapKib() + 15_000);
        assertThat(last.directKib()).isLessThan(middle.directKib() + 15_000);
        assertThat(last.threads()).isLessThan(middle.threads() + 10);
    }

    private static void report(Object line) {
        System.out.println("Fault run: " + line);
    }
}
