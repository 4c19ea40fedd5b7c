package io.github.flink.gcp.connector.perf;

import com.google.common.math.DoubleMath;
import com.google.errorprone.annotations.FormatMethod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The table of the performance page and its chart. A run replaces the rows that it has measured,
 * and keeps the others.
 */
final class Report {
    static final String HEADER =
            "| Scenario | Ours | Google's client, tuned | CPU | Rate | Runs | Targets |\n|---|---|---|---|---|---|---|\n";
    private static final Path PAGE = Path.of("docs", "performance.md");
    private static final Pattern TABLE = Pattern.compile(Pattern.quote(HEADER) + "(\\|.*\n)*");
    private static final Pattern ROW = Pattern.compile("\\| `(.+?)` .* \\*\\*([\\d.]+)x\\*\\* .*");
    private static final int LINE = 18;
    private static final int LEFT = 170;
    private static final int PIXELS_PER_DOUBLING = 110;

    private Report() {}

    static String row(Scenario scenario, List<Trial> ourRuns, List<Trial> theirRuns) {
        Trial ours = Trial.median(ourRuns);
        Trial theirs = Trial.median(theirRuns);
        double cpu = theirs.cpuNanosPerRecord() / ours.cpuNanosPerRecord();
        double rate = ours.recordsPerSecond() / theirs.recordsPerSecond();
        return format(
                "| `%s` | %s | %s | **%.1fx** | %.1fx | %d | %.0fx, %.1fx: %s |",
                scenario.name(),
                ours,
                theirs,
                cpu,
                rate,
                ourRuns.size(),
                scenario.cpuTarget(),
                scenario.rateTarget(),
                cpu >= scenario.cpuTarget() && rate >= scenario.rateTarget() ? "met" : "missed");
    }

    /** Writes the page with these rows, and its chart, into a folder. */
    static void write(List<String> measured, Path folder) throws IOException {
        String page = Files.readString(PAGE);
        Map<String, MatchResult> byName = new HashMap<>();
        ROW.matcher(page + String.join("\n", measured))
                .results()
                .forEach(row -> byName.put(row.group(1), row));
        List<MatchResult> rows =
                Scenario.ALL.stream()
                        .map(scenario -> byName.get(scenario.name()))
                        .filter(Objects::nonNull)
                        .toList();
        String table =
                rows.stream()
                        .map(row -> row.group() + "\n")
                        .collect(Collectors.joining("", HEADER, ""));
        Files.writeString(
                folder.resolve("performance.md"),
                TABLE.matcher(page).replaceFirst(Matcher.quoteReplacement(table)));
        Files.writeString(folder.resolve("performance.svg"), chart(rows));
    }

    private static String chart(List<MatchResult> rows) {
        int height = LINE * (rows.size() + 3);
        StringBuilder svg =
                new StringBuilder(
                        format(
                                """
                                <svg xmlns="http://www.w3.org/2000/svg" width="800" height="%d" font-family="sans-serif" font-size="12">
                                <rect width="100%%" height="100%%" fill="white"/>
                                <text x="%d" y="14" font-weight="bold">Times less CPU per record than Google's tuned client (orange: a target is missed)</text>
                                """,
                                height, LEFT));
        for (int ratio = 1; ratio <= 16; ratio *= 2) {
            svg.append(
                    format(
                            "<path d=\"M%1$.0f 36V%2$d\" stroke=\"#ccc\"/><text x=\"%1$.0f\" y=\"32\" text-anchor=\"middle\">%3$dx</text>%n",
                            position(ratio), height, ratio));
        }
        int y = 2 * LINE;
        for (MatchResult row : rows) {
            double end = position(Double.parseDouble(row.group(2)));
            y += LINE;
            svg.append(
                    format(
                            "<text x=\"4\" y=\"%d\">%s</text><path d=\"M%.0f %dH%.0f\" stroke=\"%s\" stroke-width=\"12\"/><text x=\"%.0f\" y=\"%d\">%sx</text>%n",
                            y,
                            row.group(1),
                            position(1),
                            y - 4,
                            end,
                            row.group().contains("missed") ? "#e69f00" : "#0072b2",
                            Math.max(end, position(1)) + 4,
                            y,
                            row.group(2)));
        }
        return svg.append("</svg>\n").toString();
    }

    private static double position(double ratio) {
        return LEFT + PIXELS_PER_DOUBLING * DoubleMath.log2(2 * Math.max(0.5, ratio));
    }

    @FormatMethod
    private static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }
}
