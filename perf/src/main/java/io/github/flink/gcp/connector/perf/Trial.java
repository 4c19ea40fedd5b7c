package io.github.flink.gcp.connector.perf;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.math.Quantiles;
import io.github.flink.gcp.connector.perf.job.Job;
import io.github.flink.gcp.connector.perf.server.CountingServer;
import io.github.flink.gcp.connector.testing.GeneratedCertificate;
import io.github.flink.gcp.connector.testing.GeneratedKey;
import io.grpc.InsecureServerCredentials;
import io.grpc.ServerCredentials;
import io.grpc.TlsServerCredentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/** One contender's figures in one run. */
record Trial(
        double cpuNanosPerRecord,
        double recordsPerSecond,
        double bytesPerRecord,
        double checkpointMillis) {
    private static final Duration WARM_UP_STEP = Duration.ofSeconds(3);
    private static final int MOST_WARM_UP_STEPS = 30;
    private static final double STEADY = 0.04;

    /**
     * Runs a job until its cost stops falling, then measures it.
     *
     * @param contender {@link Job#OURS}, or the client library's settings
     */
    static Trial run(Scenario scenario, String contender, Duration leastWarmUp, Duration length)
            throws Exception {
        List<String> jvm = new ArrayList<>(JobProcess.LARGE_HEAP);
        ServerCredentials security =
                scenario.has(Scenario.Trait.TLS) ? secure(jvm) : InsecureServerCredentials.create();
        try (CountingServer server = new CountingServer(scenario, security);
                JobProcess job =
                        new JobProcess(jvm, scenario.name(), server.endpoint(), contender)) {
            job.runUntil(() -> server.records() > 0, Duration.ofMinutes(1));
            job.runFor(leastWarmUp.minus(WARM_UP_STEP));
            double best = Double.MAX_VALUE;
            for (int step = 0; step < MOST_WARM_UP_STEPS; step++) {
                double cost = measure(job, server, WARM_UP_STEP).cpuNanosPerRecord;
                if (cost >= best * (1 - STEADY)) {
                    break;
                }
                best = cost;
            }
            Trial trial = measure(job, server, length);
            if (scenario.work() == Scenario.Work.PULL) {
                long delivered = server.records();
                job.runUntil(() -> server.acknowledged() >= delivered, Duration.ofMinutes(1));
            }
            long generated = job.finish();
            checkState(
                    scenario.work().reads() || generated == server.records(),
                    "The job generated %s records and the server counted %s, so the run is void",
                    generated,
                    server.records());
            return trial;
        }
    }

    /**
     * Generates a certificate for the server and a key for the job, and adds the options that name
     * them.
     */
    private static ServerCredentials secure(List<String> jvm) throws Exception {
        Path folder = Files.createTempDirectory(Path.of("perf", "target"), "tls");
        GeneratedCertificate certificate = GeneratedCertificate.writeTo(folder.resolve("store"));
        certificate.trust().forEach((name, value) -> jvm.add("-D" + name + "=" + value));
        jvm.add(
                "-D"
                        + Job.KEY_FILE
                        + "="
                        + GeneratedKey.create().writeTo(folder.resolve("key.json")));
        return TlsServerCredentials.newBuilder().keyManager(certificate.keys()).build();
    }

    private static Trial measure(JobProcess job, CountingServer server, Duration length)
            throws IOException, InterruptedException {
        long allocated = job.vitals().allocatedBytes();
        long start = System.nanoTime();
        long cpu = job.cpuNanos();
        long before = server.records();
        List<JobProcess.Vitals> samples = new ArrayList<>();
        while (samples.size() < length.toSeconds()) {
            job.runFor(Duration.ofSeconds(1));
            samples.add(job.vitals());
        }
        double records = (double) server.records() - before;
        return new Trial(
                (job.cpuNanos() - cpu) / records,
                records * 1e9 / (System.nanoTime() - start),
                (samples.get(samples.size() - 1).allocatedBytes() - allocated) / records,
                median(samples, JobProcess.Vitals::checkpointMillis));
    }

    private static <T> double median(List<T> items, ToDoubleFunction<T> figure) {
        return Quantiles.median().compute(items.stream().mapToDouble(figure).toArray());
    }

    static Trial median(List<Trial> trials) {
        return new Trial(
                median(trials, Trial::cpuNanosPerRecord),
                median(trials, Trial::recordsPerSecond),
                median(trials, Trial::bytesPerRecord),
                median(trials, Trial::checkpointMillis));
    }

    @Override
    public String toString() {
        return String.format(
                Locale.ROOT,
                "%,.0f ns, %,.0f/s, %,.0f B, %.0f ms",
                cpuNanosPerRecord,
                recordsPerSecond,
                bytesPerRecord,
                checkpointMillis);
    }
}
