package io.github.flink.gcp.connector.base.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonSplitterTest {
    private static List<String> split(byte[] payload) {
        return new JsonSplitter()
                .split(payload).stream().map(part -> new String(part, UTF_8).strip()).toList();
    }

    private static Object createValue(Random random, int depth) {
        return switch (depth == 0 ? 0 : random.nextInt(3)) {
            case 0 -> createString(random);
            case 1 ->
                    Stream.generate(() -> createValue(random, depth - 1))
                            .limit(random.nextInt(3))
                            .toList();
            default -> Map.of(createString(random), createValue(random, depth - 1));
        };
    }

    private static String createString(Random random) {
        String alphabet = "{}[]\"\\\n, é屻";
        return random.ints(random.nextInt(6), 0, alphabet.length())
                .mapToObj(index -> alphabet.substring(index, index + 1))
                .collect(Collectors.joining());
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16", "UTF-16LE", "UTF-16BE", "x-UTF-16LE-BOM"})
    void returnsEachConcatenatedDocument(String charset) {
        Random random = new Random(1);
        Gson gson = new GsonBuilder().setPrettyPrinting().create();
        for (int round = 0; round < 500; round++) {
            List<String> documents =
                    Stream.generate(() ->
                                    gson.toJson(
                                            random.nextBoolean()
                                                    ? List.of(createValue(random, 3))
                                                    : Map.of("k", createValue(random, 3))))
                            .limit(random.nextInt(1, 4))
                            .toList();
            String separator = List.of("", "\n", "\r\n", " \t").get(random.nextInt(4));

            assertThat(
                            split(
                                    (String.join(separator, documents) + separator)
                                            .getBytes(Charset.forName(charset))))
                    .isEqualTo(documents);
        }
    }

    @Test
    void passesTrailingTextAndIncompleteDocumentsToFormat() {
        assertThat(split("{\"a\":1} x".getBytes(UTF_8))).containsExactly("{\"a\":1}", "x");
        assertThat(split("{},{}".getBytes(UTF_8))).containsExactly("{}", ",{}");
        assertThat(split("{}{\"a\\".getBytes(UTF_8))).containsExactly("{}", "{\"a\\");
        assertThat(split("\uFEFF{}\n\uFEFF[]\0".getBytes(UTF_8))).containsExactly("{}", "[]");
        assertThat(split("{}\n{broken\n{\"a\":1}".getBytes(UTF_8)))
                .containsExactly("{}", "{broken", "{\"a\":1}");
        assertThat(split(new byte[0])).containsExactly("");
    }
}
