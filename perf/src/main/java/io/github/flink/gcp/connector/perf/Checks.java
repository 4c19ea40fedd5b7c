package io.github.flink.gcp.connector.perf;

import com.google.common.collect.ImmutableMap;
import io.github.flink.gcp.connector.perf.job.Job;
import io.github.flink.gcp.connector.perf.server.CountingServer;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import org.HdrHistogram.Histogram;

/** The targets that need no second contender. Each returns its line of the report. */
final class Checks {
    static final Map<String, Callable<String>> ALL =
            ImmutableMap.of(
                    Job.LATENCY, Checks::latency,
                    Job.IDLE, Checks::idle,
                    Job.SLOW_CHECKPOINTS, Checks::slowCheckpoints);

    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private Checks() {}

    private static String latency() throws Exception {
        try (CountingServer server = new CountingServer(Scenario.ALL.get(0));
                JobProcess job =
                        new JobProcess(JobProcess.LARGE_HEAP, Job.LATENCY, server.endpoint())) {
            job.runUntil(() -> server.records() > 2000, PATIENCE);
            Histogram transit = server.recordTransitTimes();
            job.runUntil(() -> transit.getTotalCount() >= 2000, PATIENCE);
            return String.format(
                    Locale.ROOT,
                    "from write to the server at 100 records/s: median %.2f ms, p99 %.2f ms (target:"
                            + " under 2 ms)",
                    transit.getValueAtPercentile(50) / 1e6,
                    transit.getValueAtPercentile(99) / 1e6);
        }
    }

    private static String idle() throws Exception {
        return String.format(
                Locale.ROOT,
                "a job from Pub/Sub to Pub/Sub without traffic takes %.1f%% of a core, and one with no"
                        + " connector %.1f%%",
                idleCpu(Job.IDLE),
                idleCpu(Job.EMPTY));
    }

    private static double idleCpu(String kind) throws Exception {
        try (CountingServer server = new CountingServer(Scenario.ALL.get(0));
                JobProcess job = new JobProcess(JobProcess.LARGE_HEAP, kind, server.endpoint())) {
            job.runFor(Duration.ofSeconds(20));
            long before = job.cpuNanos();
            job.runFor(Duration.ofSeconds(20));
            return (job.cpuNanos() - before) / 20e9 * 100;
        }
    }

    /** The server has no end of messages, so one checkpoint acknowledges a whole window. */
    private static String slowCheckpoints() throws Exception {
        try (CountingServer server = new CountingServer(Scenario.named("pull-100b").orElseThrow());
                JobProcess job =
                        new JobProcess(
                                List.of("-Xmx512m"), Job.SLOW_CHECKPOINTS, server.endpoint())) {
            job.runUntil(() -> server.acknowledged() > 0, PATIENCE);
            job.runFor(Duration.ofSeconds(20));
            long before = server.acknowledged();
            job.runFor(Duration.ofSeconds(60));
            return String.format(
                    Locale.ROOT,
                    "%,d messages/s per subtask at 60 s checkpoints, with 4 subtasks in 512 MiB of heap"
                            + " (target: 5,000)",
                    (server.acknowledged() - before) / 60 / 4);
        }
    }
}
