package io.github.flink.gcp.connector.bigtable.source.rows;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.google.bigtable.v2.Mutation;
import com.google.bigtable.v2.Mutation.SetCell;
import com.google.bigtable.v2.ReadRowsRequest;
import com.google.bigtable.v2.RowFilter;
import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.source.ScanInputFormat;
import io.github.flink.gcp.connector.base.source.SplitFetcher;
import io.github.flink.gcp.connector.bigtable.BigtableOptions;
import io.github.flink.gcp.connector.bigtable.InstanceTest;
import io.github.flink.gcp.connector.bigtable.source.BigtableSourceOptions;
import io.github.flink.gcp.connector.bigtable.source.KeyRange;
import io.github.flink.gcp.connector.bigtable.source.KeyRanges;
import io.github.flink.gcp.connector.bigtable.source.serializer.ReadSchema;
import io.github.flink.gcp.connector.testkit.Fault;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.ConnectionSettings;
import io.github.flink.gcp.connector.transport.JumpingScheduler;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.SimpleCounter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Planning and fetching, driven by hand. */
class ScanningTest extends InstanceTest {
    private static final RowFilter EVERYTHING = RowFilter.getDefaultInstance();

    private RowScan<String> scan(Settings settings, KeyRanges keys, RowFilter filter, long limit) {
        return new RowScan<>(
                settings,
                ReadSchema.of(Types.STRING, row -> new String(row.latest(NAME), UTF_8)),
                keys,
                filter,
                limit);
    }

    private static <T> List<T> read(RowScan<T> scan) throws IOException {
        ScanInputFormat<T, RangeSplit> format = new ScanInputFormat<>(scan);
        List<T> records = new ArrayList<>();
        try {
            format.open(format.createInputSplits(1)[0]);
            while (!format.reachedEnd()) {
                records.add(format.nextRecord(null));
            }
        } finally {
            format.close();
        }
        return records;
    }

    private List<String> read(KeyRange... ranges) throws IOException {
        return read(scan(settings(), KeyRanges.of(List.of(ranges)), EVERYTHING, Long.MAX_VALUE));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void splitCellsResetsAndBrokenStreamsLoseAndRepeatNothing(boolean reversed) throws IOException {
        fill(600);
        users.divideAt("k00100", "k00100x", "zz");
        faults.splitCells(2, 7);
        faults.resetRows(0.2);
        faults.breakStreams(30, Status.INTERNAL.withDescription("Received RST_STREAM with code 2"));
        Settings settings = settings();
        settings.set(BigtableSourceOptions.REVERSED, reversed);
        assertThat(read(scan(settings, KeyRanges.ALL, EVERYTHING, Long.MAX_VALUE)))
                .isEqualTo(reversed ? Lists.reverse(keys(0, 600)) : keys(0, 600));
        assertThat(users.reads()).hasSizeGreaterThan(8);
    }

    @Test
    void overlappingRangesPrefixesAndBinaryKeysAreReadOnce() throws IOException {
        assertThat(read(KeyRange.ALL)).isEmpty();
        fill(30);
        users.divideAt("k00012");
        byte[] binary = {(byte) 0xFF, 0};
        users.mutate(
                ByteString.copyFrom(binary),
                List.of(
                        Mutation.newBuilder()
                                .setSetCell(
                                        SetCell.newBuilder()
                                                .setFamilyName("cf")
                                                .setColumnQualifier(bytes("name"))
                                                .setValue(bytes("binary")))
                                .build()));
        assertThat(
                        read(
                                KeyRange.prefix("k0001"),
                                KeyRange.of("k00008", "k00013"),
                                KeyRange.key("k00009".getBytes(UTF_8)),
                                KeyRange.prefix(new byte[] {(byte) 0xFF})))
                .isEqualTo(Stream.concat(keys(8, 20).stream(), Stream.of("binary")).toList());
    }

    @Test
    void manyKeysAreDividedBelowTheLimitOfARequestAndNeedNoSamples() throws IOException {
        fill(3);
        assertThat(
                        read(
                                keys(0, 80_000).stream()
                                        .map(key -> KeyRange.key(key.getBytes(UTF_8)))
                                        .toArray(KeyRange[]::new)))
                .isEqualTo(keys(0, 3));
        assertThat(cloud.faults().calls("SampleRowKeys")).isZero();
    }

    @Test
    void anErrorAfterTheLastRowIsSuccessAndNeverAScanOfTheTable() throws IOException {
        fill(10);
        faults.breakStreams(1, Status.UNAVAILABLE);
        assertThat(read(KeyRange.key("k00003".getBytes(UTF_8)))).containsExactly("k00003");
        assertThat(read(scan(settings(), KeyRanges.ALL, EVERYTHING, 4))).isEqualTo(keys(0, 4));
        assertThat(users.reads()).hasSize(2);
    }

    @Test
    void aCallResumesPastScanMarkersAndOnlyRealRowsReduceItsLimit() throws IOException {
        fill(160);
        faults.breakStreams(1, Status.ABORTED);
        cloud.faults()
                .next("ReadRows", 1, Fault.refuse(Status.UNAVAILABLE, "x-goog-cbt-cookie-a", "b"));
        assertThat(
                        read(
                                scan(
                                        settings(),
                                        KeyRanges.ALL,
                                        RowFilter.newBuilder()
                                                .setValueRegexFilter(bytes("k00000|k00159"))
                                                .build(),
                                        2)))
                .containsExactly("k00000", "k00159");
        assertThat(users.reads())
                .extracting(
                        request ->
                                request.getRows().getRowRanges(0).getStartKeyOpen().toStringUtf8(),
                        ReadRowsRequest::getRowsLimit)
                .containsExactly(
                        tuple("", 2L),
                        tuple("k00050", 1L),
                        tuple("k00100", 1L),
                        tuple("k00150", 1L));
        assertThat(cloud.faults().lastHeader("ReadRows", "x-goog-cbt-cookie-a"))
                .containsExactly("b");
    }

    @Test
    void aResponseThatEndsWithinARowFails() {
        fill(1);
        faults.splitCells(1, 1);
        faults.breakStreams(2, Status.OK);
        assertThatThrownBy(() -> read(KeyRange.ALL)).hasMessageContaining("ended within a row");
    }

    @Test
    void anOversizedRowAndAMissingTableAreNamed() {
        fill(1);
        faults.limitRowSize(1);
        assertThatThrownBy(() -> read(KeyRange.ALL))
                .hasMessageContaining("row 'k00000' of " + USERS);
        Settings settings = settings();
        settings.set(BigtableOptions.TABLE, USERS + "x");
        assertThatThrownBy(() -> read(scan(settings, KeyRanges.ALL, EVERYTHING, 1)))
                .isInstanceOf(MissingResourceException.class)
                .hasMessageContaining(USERS + "x");
    }

    @Test
    void aPausedCallIsClosedAndResumesWhenThereIsRoomAgain() throws Exception {
        keys(0, 60).forEach(key -> users.put(key, "cf", "name", key + " ".repeat(1 << 20)));
        JumpingScheduler[] clock = new JumpingScheduler[1];
        List<String> rows = new ArrayList<>();
        RowScan<String> scan = scan(settings(), KeyRanges.ALL, EVERYTHING, Long.MAX_VALUE);
        try (Connection connection =
                        new Connection(
                                ConnectionSettings.emulator(cloud.endpoint()),
                                real -> clock[0] = new JumpingScheduler(real));
                var fetcher =
                        new SplitFetcher<>(
                                scan.read(new RangeSplit(0, KeyRanges.ALL)),
                                connection,
                                settings(),
                                () -> {})) {
            fetcher.start();
            // It is also 0 for a moment after each response.
            await().during(Duration.ofMillis(300))
                    .pollInterval(Duration.ofMillis(10))
                    .until(() -> fetcher.stalledNanos() == 0);
            clock[0].jump(Duration.ofSeconds(11));
            await().pollInterval(Duration.ofMillis(1))
                    .until(() ->
                            fetcher.emitNext(new ListCollector<>(rows), new SimpleCounter())
                                    == InputStatus.END_OF_INPUT);
        }
        assertThat(rows.stream().map(String::strip)).isEqualTo(keys(0, 60));
        assertThat(users.reads()).hasSize(2);
    }

    @Test
    void version1OfASplitStillOpens() throws IOException {
        byte[] golden =
                HexFormat.of()
                        .parseHex(
                                "00000007"
                                        + "00000002"
                                        + "0000000161"
                                        + "0000000162"
                                        + "000000016d"
                                        + "00000000");
        RangeSplit.Serializer serializer = new RangeSplit.Serializer();
        RangeSplit split = serializer.deserialize(1, golden);
        assertThat(split.splitId() + split.keys()).isEqualTo("7[[a,b), [m,)]");
        assertThat(serializer.serialize(split)).isEqualTo(golden);
    }
}
