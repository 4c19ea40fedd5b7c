package io.github.flink.gcp.connector.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Holds the names and messages that the manual quotes to the code. */
class ProseTest {
    private static String source;

    @BeforeAll
    static void readSource() throws IOException {
        StringBuilder all = new StringBuilder();
        for (String module : List.of("transport", "pubsub", "cloudtasks", "bigquery", "bigtable")) {
            try (Stream<Path> files = Files.walk(Path.of("..", module, "src", "main", "java"))) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    all.append(Files.readString(file));
                }
            }
        }
        source = all.toString().replaceAll("\"\\s*\\+ \"", "");
    }

    private static List<String> find(String pattern, String page) throws IOException {
        return Pattern.compile(pattern)
                .matcher(Files.readString(Path.of(page)))
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    @Test
    void everyMessageThatTroubleshootingQuotesIsOneOfOurs() throws IOException {
        assertThat(find("\"([^\"]+)\"", "troubleshooting.md"))
                .isNotEmpty()
                .allMatch(source::contains);
    }

    @Test
    void everyTypeInTheArchitectureExists() throws IOException {
        assertThat(find("`([A-Z]\\w+)", "architecture.md"))
                .isNotEmpty()
                .allMatch(type ->
                        source.contains("class " + type)
                                || source.contains("record " + type)
                                || source.contains("interface " + type));
    }
}
