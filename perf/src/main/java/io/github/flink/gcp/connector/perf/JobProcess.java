package io.github.flink.gcp.connector.perf;

import static com.google.common.base.Preconditions.checkState;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.perf.job.Job;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** A job in a JVM of its own. */
final class JobProcess implements AutoCloseable {
    static final List<String> LARGE_HEAP = List.of("-Xms4g", "-Xmx4g", "-XX:+AlwaysPreTouch");

    private final Process process;

    JobProcess(List<String> jvmOptions, String... arguments) throws IOException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(
                List.of(
                        "-XX:+UseG1GC",
                        "--enable-native-access=ALL-UNNAMED",
                        "--sun-misc-unsafe-memory-access=allow",
                        "-cp",
                        System.getProperty("java.class.path")));
        command.addAll(jvmOptions);
        command.addAll(
                Splitter.on(' ')
                        .omitEmptyStrings()
                        .splitToList(System.getenv().getOrDefault("JOB_JVM", "")));
        command.add(Job.class.getName());
        command.addAll(List.of(arguments));
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().put("NO_GCE_CHECK", "true");
        process = builder.start();
    }

    /** Returns the CPU time of the whole process. A job that has failed voids the run. */
    long cpuNanos() {
        checkState(process.isAlive(), "The job has ended, so the run is void");
        return process.info().totalCpuDuration().orElseThrow().toNanos();
    }

    record Vitals(long allocatedBytes, long checkpointMillis) {}

    Vitals vitals() throws IOException {
        process.getOutputStream().write('?');
        process.getOutputStream().flush();
        // A profiler may print lines of its own.
        String line =
                process.inputReader(UTF_8)
                        .lines()
                        .filter(text -> text.matches("[-\\d ]+"))
                        .findFirst()
                        .orElseThrow();
        List<String> answer = Splitter.on(' ').splitToList(line);
        return new Vitals(Long.parseLong(answer.get(0)), Long.parseLong(answer.get(1)));
    }

    /** Waits while the job runs until the condition holds. */
    void runUntil(BooleanSupplier condition, Duration limit) throws InterruptedException {
        long end = System.nanoTime() + limit.toNanos();
        while (!condition.getAsBoolean()) {
            checkState(System.nanoTime() < end, "Gave up waiting, so the run is void");
            runFor(Duration.ofMillis(50));
        }
    }

    void runFor(Duration time) throws InterruptedException {
        checkState(
                !process.waitFor(time.toMillis(), TimeUnit.MILLISECONDS),
                "The job has ended, so the run is void");
    }

    /** Ends the job's input, and returns how many records it had generated. */
    long finish() throws IOException, InterruptedException {
        process.getOutputStream().close();
        List<String> output = process.inputReader(UTF_8).lines().toList();
        checkState(process.waitFor() == 0, "The job failed, so the run is void");
        return Long.parseLong(Iterables.getLast(output));
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
