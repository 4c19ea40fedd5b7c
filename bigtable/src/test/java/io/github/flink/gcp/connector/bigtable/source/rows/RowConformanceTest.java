package io.github.flink.gcp.connector.bigtable.source.rows;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.bigtable.v2.Family;
import com.google.bigtable.v2.ReadRowsResponse;
import com.google.bigtable.v2.ReadRowsResponse.CellChunk;
import com.google.common.collect.Lists;
import com.google.common.io.Resources;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import com.google.protobuf.StringValue;
import com.google.protobuf.util.JsonFormat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Google's ReadRows cases, with the chunks in responses of each size. */
class RowConformanceTest {
    static List<Named<JsonObject>> cases() throws IOException {
        String json =
                Resources.toString(
                        Resources.getResource(
                                "com/google/cloud/conformance/bigtable/v2/readrows.json"),
                        UTF_8);
        List<Named<JsonObject>> cases =
                JsonParser.parseString(json)
                        .getAsJsonObject()
                        .getAsJsonArray("readRowsTests")
                        .asList()
                        .stream()
                        .map(JsonElement::getAsJsonObject)
                        .map(test -> Named.of(test.get("description").getAsString(), test))
                        .toList();
        assertThat(cases).hasSize(48);
        return cases;
    }

    @ParameterizedTest
    @MethodSource("cases")
    void givesTheCellsOrTheError(JsonObject test) throws IOException {
        List<CellChunk> chunks = new ArrayList<>();
        for (JsonElement json : test.getAsJsonArray("chunks")) {
            CellChunk.Builder chunk = CellChunk.newBuilder();
            JsonFormat.parser().merge(json.toString(), chunk);
            chunks.add(chunk.build());
        }
        List<String> expected = new ArrayList<>();
        for (JsonElement json :
                test.has("results") ? test.getAsJsonArray("results") : new JsonArray()) {
            JsonObject cell = json.getAsJsonObject();
            expected.add(
                    cell.has("error") && cell.get("error").getAsBoolean()
                            ? "error"
                            : Stream.of(
                                            "rowKey",
                                            "familyName",
                                            "qualifier",
                                            "timestampMicros",
                                            "value",
                                            "label")
                                    .map(field ->
                                            cell.has(field)
                                                    ? cell.get(field).getAsString()
                                                    : field.endsWith("Micros") ? "0" : "")
                                    .collect(Collectors.joining("|")));
        }
        assertThat(merge(chunks, 1)).isEqualTo(expected);
        for (int size = 2; size <= chunks.size(); size++) {
            // A response with an error gives none of its rows.
            assertThat(merge(chunks, size))
                    .matches(cells ->
                            expected.contains("error")
                                    ? cells.contains("error") && expected.containsAll(cells)
                                    : cells.equals(expected));
        }
    }

    private static List<String> merge(List<CellChunk> chunks, int perResponse) {
        RowMerger merger = new RowMerger(false);
        List<RowBlock> blocks = new ArrayList<>();
        Throwable error =
                catchThrowable(() ->
                        Lists.partition(chunks, perResponse)
                                .forEach(part ->
                                        blocks.add(
                                                merger.add(
                                                        ReadRowsResponse.newBuilder()
                                                                .addAllChunks(part)
                                                                .build()
                                                                .toByteArray()))));
        List<String> cells = new ArrayList<>();
        for (RowBlock row : blocks) {
            while (row != null && row.next()) {
                for (Family family : row.toProto().getFamiliesList()) {
                    family.getColumnsList()
                            .forEach(column ->
                                    column.getCellsList()
                                            .forEach(cell ->
                                                    cells.add(
                                                            String.join(
                                                                    "|",
                                                                    row.keyAsString(),
                                                                    family.getName(),
                                                                    column.getQualifier()
                                                                            .toStringUtf8(),
                                                                    "" + cell.getTimestampMicros(),
                                                                    cell.getValue().toStringUtf8(),
                                                                    String.join(
                                                                            ",",
                                                                            cell
                                                                                    .getLabelsList())))));
                }
            }
        }
        if (error instanceof IllegalArgumentException || merger.isMidRow()) {
            cells.add("error");
        }
        return cells;
    }

    @Test
    void theResponsesOfALargeCellAreNotKeptBesideIt() {
        ByteString piece = ByteString.copyFrom(new byte[100_000]);
        RowMerger merger = new RowMerger(false);
        RowBlock block = null;
        for (int i = 0; i < 100; i++) {
            ReadRowsResponse.Builder response = ReadRowsResponse.newBuilder();
            CellChunk.Builder chunk =
                    response.addChunksBuilder()
                            .setValue(piece)
                            .setValueSize(i < 99 ? 10_000_000 : 0)
                            .setCommitRow(i == 99);
            if (i == 0) {
                chunk.setRowKey(ByteString.copyFromUtf8("k"))
                        .setFamilyName(StringValue.of("f"))
                        .setQualifier(BytesValue.getDefaultInstance());
            }
            block = merger.add(response.build().toByteArray());
        }

        assertThat(block.next()).isTrue();
        assertThat(block.valueLength(0)).isEqualTo(10_000_000);
        assertThat(block.heapBytes()).isLessThan(11_000_000);
    }

    private static byte[] row(String key) {
        ReadRowsResponse.Builder response = ReadRowsResponse.newBuilder();
        response.addChunksBuilder()
                .setRowKey(ByteString.copyFromUtf8(key))
                .setFamilyName(StringValue.of("f"))
                .setQualifier(BytesValue.getDefaultInstance())
                .setCommitRow(true);
        return response.build().toByteArray();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void keysOutOfOrderFail(boolean reversed) {
        RowMerger merger = new RowMerger(reversed);
        assertThat(merger.add(row("m"))).isNotNull();
        assertThatThrownBy(() -> merger.add(row(reversed ? "z" : "a")))
                .hasMessageContaining("out of order");
    }
}
