package io.github.flink.gcp.connector.perf;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Finds the client library's cheapest settings, varying one at a time, and keeps them in a file.
 */
final class Sweep {
    private static final Duration LENGTH = Duration.ofSeconds(4);

    private final Path file;
    private final Map<String, String> winners = new TreeMap<>();

    Sweep(Path file) throws IOException {
        this.file = file;
        for (String line : Files.readAllLines(file)) {
            List<String> parts = Splitter.on(' ').splitToList(line);
            winners.put(parts.get(0), parts.get(1));
        }
    }

    String winner(Scenario scenario) {
        return requireNonNull(
                winners.getOrDefault(scenario.name(), winners.get(scenario.tuning())),
                "Run with --sweep first");
    }

    void run(Scenario scenario) throws Exception {
        Map<String, List<String>> choices = new LinkedHashMap<>();
        Map<String, String> best = new LinkedHashMap<>();
        Splitter.on(';')
                .withKeyValueSeparator('=')
                .split(scenario.sweep())
                .forEach((name, values) -> choices.put(name, Splitter.on(',').splitToList(values)));
        choices.forEach((name, values) -> best.put(name, values.get(0)));
        double lowest = cost(scenario, best);
        for (Map.Entry<String, List<String>> choice : choices.entrySet()) {
            for (String value : Iterables.skip(choice.getValue(), 1)) {
                Map<String, String> candidate = new LinkedHashMap<>(best);
                candidate.put(choice.getKey(), value);
                double cost = cost(scenario, candidate);
                if (cost < lowest) {
                    lowest = cost;
                    best.putAll(candidate);
                }
            }
        }
        winners.put(scenario.name(), text(best));
        Files.writeString(file, Joiner.on('\n').withKeyValueSeparator(' ').join(winners) + "\n");
    }

    private static double cost(Scenario scenario, Map<String, String> settings) throws Exception {
        Trial trial =
                Trial.run(scenario, text(settings), scenario.leastWarmUp().dividedBy(2), LENGTH);
        System.err.println(scenario.name() + " " + text(settings) + ": " + trial);
        return trial.cpuNanosPerRecord();
    }

    private static String text(Map<String, String> settings) {
        return Joiner.on(',').withKeyValueSeparator('=').join(settings);
    }
}
