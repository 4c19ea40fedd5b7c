package io.github.flink.gcp.connector.bigtable.source.changes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.bigtable.v2.ReadChangeStreamResponse;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.protobuf.util.JsonFormat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/**
 * Google's change-stream cases, from the file that CHANGESTREAM_JSON names or from the shared data
 * beside the project.
 */
class ChangeConformanceTest {
    @Test
    void allSixteenCasesGiveTheirRecordsOrTheirError() throws IOException {
        Path file =
                Path.of(
                        System.getenv()
                                .getOrDefault(
                                        "CHANGESTREAM_JSON",
                                        "../../shared/data/changestream.json"));
        assumeTrue(Files.exists(file), "Google's changestream.json is not at " + file);
        JsonArray cases =
                JsonParser.parseString(Files.readString(file))
                        .getAsJsonObject()
                        .getAsJsonArray("readChangeStreamTests");
        assertThat(cases.asList())
                .hasSize(16)
                .allSatisfy(json -> {
                    JsonObject test = json.getAsJsonObject();
                    assertThat(merge(test.getAsJsonArray("api_responses")))
                            .as(test.get("description").getAsString())
                            .isEqualTo(
                                    test.getAsJsonArray("results").asList().stream()
                                            .map(ChangeConformanceTest::expected)
                                            .toList());
                });
    }

    private static List<Object> merge(JsonArray responses) {
        ChangeMerger merger = new ChangeMerger();
        List<Object> records = new ArrayList<>();
        Throwable error =
                catchThrowable(() ->
                        responses.forEach(response ->
                                Optional.ofNullable(merger.add(parse(response)))
                                        .ifPresent(records::add)));
        if (error instanceof IllegalArgumentException || merger.isMidChange()) {
            records.add("error");
        }
        return records;
    }

    private static Object expected(JsonElement result) {
        JsonObject record = result.getAsJsonObject().getAsJsonObject("record");
        if (record == null) {
            return "error";
        }
        if (record.remove("change_stream_mutation") instanceof JsonObject change) {
            JsonArray chunks = new JsonArray();
            change.remove("mutations")
                    .getAsJsonArray()
                    .forEach(mutation ->
                            chunks.add(JsonParser.parseString("{mutation: " + mutation + "}")));
            change.add("chunks", chunks);
            change.addProperty("done", true);
            record.add("data_change", change);
        }
        return parse(record);
    }

    private static ReadChangeStreamResponse parse(JsonElement json) {
        ReadChangeStreamResponse.Builder response = ReadChangeStreamResponse.newBuilder();
        assertThatCode(() -> JsonFormat.parser().merge(json.toString(), response))
                .doesNotThrowAnyException();
        return response.build();
    }
}
