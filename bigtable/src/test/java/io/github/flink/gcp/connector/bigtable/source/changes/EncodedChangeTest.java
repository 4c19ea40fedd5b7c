package io.github.flink.gcp.connector.bigtable.source.changes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.bigtable.v2.Mutation;
import com.google.bigtable.v2.ReadChangeStreamResponse;
import com.google.bigtable.v2.ReadChangeStreamResponse.DataChange;
import com.google.bigtable.v2.ReadChangeStreamResponse.MutationChunk;
import com.google.protobuf.ByteString;
import com.google.protobuf.TextFormat;
import io.github.flink.gcp.connector.bigtable.Column;
import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EncodedChangeTest {
    private final Random random = new Random(1);

    private ByteString text() {
        return ByteString.copyFromUtf8(
                List.of("", "a", "ü", "b".repeat(200)).get(random.nextInt(4)));
    }

    private DataChange randomChange() {
        DataChange.Builder change =
                DataChange.newBuilder()
                        .setTypeValue(random.nextInt(5))
                        .setRowKey(text())
                        .setSourceClusterIdBytes(text())
                        .setTokenBytes(text())
                        .setDone(random.nextInt(4) > 0)
                        .setTiebreaker(random.nextInt())
                        .setCommitTimestamp(
                                ProtoTimes.toProto(
                                        Instant.ofEpochSecond(
                                                random.nextInt(3) * 900_000_000L,
                                                random.nextInt(3) * 1000L)))
                        .setEstimatedLowWatermark(
                                ProtoTimes.toProto(Instant.ofEpochMilli(random.nextInt(5000))));
        for (int left = random.nextInt(5); left > 0; left--) {
            MutationChunk.Builder chunk = change.addChunksBuilder();
            String family = random.nextBoolean() ? "cf" : "other";
            switch (random.nextInt(8)) {
                case 0 -> chunk.getChunkInfoBuilder().setChunkedValueSize(5);
                case 1 ->
                        chunk.getMutationBuilder()
                                .getDeleteFromColumnBuilder()
                                .setFamilyName("third")
                                .setColumnQualifier(text());
                default ->
                        chunk.getMutationBuilder()
                                .getSetCellBuilder()
                                .setFamilyName(family)
                                .setColumnQualifier(text())
                                .setValue(text());
            }
        }
        return change.build();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    delete_from_row {} |
                    delete_from_family { family_name: "cf" } |
                    delete_from_family { family_name: "other" } | newer
                    delete_from_column { family_name: "cf" column_qualifier: "a" } |
                    delete_from_column { family_name: "cf" column_qualifier: "b" } | newer
                    delete_from_column { family_name: "cf" column_qualifier: "a" time_range { start_timestamp_micros: 2000 } } | older
                    delete_from_column { family_name: "cf" column_qualifier: "a" time_range { end_timestamp_micros: 2000 } } | newer
                    """)
    void aValueIsTheNewestThatTheChangeLeaves(String last, String expected) throws IOException {
        String set =
                "chunks { mutation { set_cell { family_name: 'cf' column_qualifier: 'a' timestamp_micros: %d value: '%s' } } }";
        String change =
                "data_change { "
                        + set.formatted(2000, "newer")
                        + set.formatted(1000, "older")
                        + "chunks { mutation { "
                        + last
                        + " } } }";

        assertThat(
                        new EncodedChange(
                                        TextFormat.parse(change, ReadChangeStreamResponse.class)
                                                .toByteArray())
                                .valueSetIn(Column.of("cf", "a")))
                .isEqualTo(expected == null ? null : expected.getBytes(UTF_8));
    }

    @Test
    void itReadsWhatTheGeneratedParserDoes() throws IOException {
        for (int i = 0; i < 5000; i++) {
            DataChange expected = randomChange();
            List<Mutation> mutations =
                    expected.getChunksList().stream().map(MutationChunk::getMutation).toList();
            ByteString qualifier = text();
            byte[] value =
                    mutations.stream()
                            .map(Mutation::getSetCell)
                            .filter(cell ->
                                    cell.getFamilyName().equals("cf")
                                            && cell.getColumnQualifier().equals(qualifier))
                            .reduce((first, last) -> last)
                            .map(cell -> cell.getValue().toByteArray())
                            .orElse(null);

            EncodedChange change =
                    new EncodedChange(
                            ReadChangeStreamResponse.newBuilder()
                                    .setDataChange(expected)
                                    .build()
                                    .toByteArray());

            assertThat(change.toProto()).isEqualTo(expected);
            assertThat(change.mutations()).isEqualTo(mutations);
            assertThat(change.valueSetIn(Column.of("cf", qualifier.toByteArray())))
                    .isEqualTo(value);
            assertThat(
                            List.of(
                                    change.keyAsString(),
                                    change.type(),
                                    change.sourceClusterId(),
                                    change.token,
                                    change.commitTime(),
                                    change.lowWatermark))
                    .isEqualTo(
                            List.of(
                                    expected.getRowKey().toStringUtf8(),
                                    expected.getType(),
                                    expected.getSourceClusterId(),
                                    expected.getTokenBytes(),
                                    ProtoTimes.of(expected.getCommitTimestamp()),
                                    ProtoTimes.of(expected.getEstimatedLowWatermark())));
            assertThat(change.isWhole())
                    .isEqualTo(
                            expected.getDone()
                                    && expected.getType() != DataChange.Type.CONTINUATION
                                    && expected.getChunksList().stream()
                                            .noneMatch(MutationChunk::hasChunkInfo));
        }
    }
}
