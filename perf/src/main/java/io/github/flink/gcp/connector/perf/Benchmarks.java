package io.github.flink.gcp.connector.perf;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.perf.job.Job;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Runs the named scenarios and checks, or all of them, and prints their table. */
public final class Benchmarks {
    private static final Duration LENGTH = Duration.ofSeconds(5);
    private static final int RUNS = 3;

    private Benchmarks() {}

    public static void main(String[] arguments) throws Exception {
        List<String> known = new ArrayList<>(Scenario.ALL.stream().map(Scenario::name).toList());
        known.addAll(Checks.ALL.keySet());
        List<String> names = new ArrayList<>(List.of(arguments));
        boolean sweep = names.remove("--sweep");
        boolean oursOnly = names.remove("--ours");
        boolean once = names.remove("--once");
        Path pages = names.remove("--record") ? Path.of("docs") : Path.of("perf", "target");
        if (!known.containsAll(names)) {
            System.err.println(
                    "Usage: perf/run [--sweep | --ours | --once] [--record] [scenario...]\nScenarios: "
                            + known);
            System.exit(2);
        }
        Sweep tuning = new Sweep(Path.of("perf", "client-settings.txt"));
        List<String> rows = new ArrayList<>();
        List<String> notes = new ArrayList<>();
        for (String name : names.isEmpty() ? known : names) {
            Scenario scenario = Scenario.named(name).orElse(null);
            if (scenario == null) {
                notes.add("- `" + name + "`: " + requireNonNull(Checks.ALL.get(name)).call());
            } else if (oursOnly) {
                notes.add("- `" + name + "`: " + run(scenario, Job.OURS));
            } else {
                if (sweep) {
                    tuning.run(scenario);
                }
                rows.add(compare(scenario, tuning.winner(scenario), once ? 1 : RUNS));
                System.err.println(Iterables.getLast(rows));
                Report.write(rows, pages);
            }
        }
        if (!rows.isEmpty()) {
            System.out.print(Report.HEADER);
        }
        rows.forEach(System.out::println);
        notes.forEach(System.out::println);
    }

    private static Trial run(Scenario scenario, String contender) throws Exception {
        return Trial.run(scenario, contender, scenario.leastWarmUp(), LENGTH);
    }

    private static String compare(Scenario scenario, String clientSettings, int runs)
            throws Exception {
        List<Trial> ourRuns = new ArrayList<>();
        List<Trial> theirRuns = new ArrayList<>();
        for (int run = 0; run < runs; run++) {
            ourRuns.add(run(scenario, Job.OURS));
            theirRuns.add(run(scenario, clientSettings));
            System.err.printf(
                    "%s: ours %s; client %s%n",
                    scenario.name(), ourRuns.get(run), theirRuns.get(run));
        }
        return Report.row(scenario, ourRuns, theirRuns);
    }
}
