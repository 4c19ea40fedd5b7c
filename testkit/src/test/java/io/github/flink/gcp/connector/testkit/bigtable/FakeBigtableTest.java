package io.github.flink.gcp.connector.testkit.bigtable;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.cloud.bigtable.admin.v2.BigtableTableAdminClient;
import com.google.cloud.bigtable.admin.v2.BigtableTableAdminSettings;
import com.google.cloud.bigtable.admin.v2.models.CreateTableRequest;
import com.google.cloud.bigtable.data.v2.BigtableDataClient;
import com.google.cloud.bigtable.data.v2.BigtableDataSettings;
import com.google.cloud.bigtable.data.v2.models.BulkMutation;
import com.google.cloud.bigtable.data.v2.models.ChangeStreamMutation;
import com.google.cloud.bigtable.data.v2.models.ChangeStreamRecord;
import com.google.cloud.bigtable.data.v2.models.CloseStream;
import com.google.cloud.bigtable.data.v2.models.ConditionalRowMutation;
import com.google.cloud.bigtable.data.v2.models.Filters;
import com.google.cloud.bigtable.data.v2.models.Mutation;
import com.google.cloud.bigtable.data.v2.models.Query;
import com.google.cloud.bigtable.data.v2.models.ReadChangeStreamQuery;
import com.google.cloud.bigtable.data.v2.models.ReadModifyWriteRow;
import com.google.cloud.bigtable.data.v2.models.RowMutation;
import com.google.cloud.bigtable.data.v2.models.SetCell;
import com.google.cloud.bigtable.data.v2.models.TableId;
import com.google.common.net.HostAndPort;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.grpc.Status;
import java.io.IOException;
import java.time.Instant;
import java.util.Iterator;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Google's client library works against the fake. */
@ExtendWith(FakeGoogleCloudExtension.class)
class FakeBigtableTest {
    private static final TableId TABLE = TableId.of("users");

    @AutoClose private BigtableDataClient client;
    private FakeBigtable bigtable;
    private FakeBigtableTable users;
    private int port;

    @BeforeEach
    void connect(FakeGoogleCloud cloud) throws IOException {
        port = HostAndPort.fromString(cloud.endpoint()).getPort();
        bigtable = cloud.bigtable();
        users = bigtable.createTable("projects/acme/instances/main/tables/users", "cf");
        client =
                BigtableDataClient.create(
                        BigtableDataSettings.newBuilderForEmulator("127.0.0.1", port)
                                .setProjectId("acme")
                                .setInstanceId("main")
                                .build());
    }

    @Test
    void writesAndReadsThroughSplitCellsResetsAndBrokenStreams() {
        BulkMutation rows = BulkMutation.create(TABLE);
        IntStream.range(100, 400)
                .forEach(i ->
                        rows.add(
                                "k" + i,
                                Mutation.create()
                                        .setCell("cf", "q", 1000, "old")
                                        .setCell("cf", "q", 2000, "value " + i)));
        client.bulkMutateRows(rows);
        bigtable.faults().splitCells(2, 5);
        bigtable.faults().resetRows(0.3);
        bigtable.faults().breakStreams(40, Status.UNAVAILABLE);
        assertThat(
                        client
                                .readRows(
                                        Query.create(TABLE)
                                                .prefix("k2")
                                                .filter(Filters.FILTERS.limit().cellsPerColumn(1)))
                                .stream()
                                .flatMap(row -> row.getCells().stream())
                                .map(cell -> cell.getValue().toStringUtf8()))
                .isEqualTo(IntStream.range(200, 300).mapToObj(i -> "value " + i).toList());
        users.divideAt("k200");
        assertThat(client.sampleRowKeys(TABLE))
                .extracting(sample -> sample.getKey().toStringUtf8())
                .containsExactly("k200", "");
    }

    @Test
    void transactionsWorkAndARefusedEntryLeavesNothing() {
        assertThat(
                        client.checkAndMutateRow(
                                ConditionalRowMutation.create(TABLE, "k")
                                        .otherwise(Mutation.create().setCell("cf", "q", "a"))))
                .isFalse();
        assertThat(
                        client.readModifyWriteRow(
                                        ReadModifyWriteRow.create(TABLE, "k")
                                                .append("cf", "q", "b"))
                                .getCells()
                                .get(0)
                                .getValue()
                                .toStringUtf8())
                .isEqualTo("ab");
        assertThatThrownBy(() ->
                        client.mutateRow(
                                RowMutation.create(TABLE, "k")
                                        .deleteRow()
                                        .setCell("absent", "q", "v")))
                .hasMessageContaining("NOT_FOUND");
        assertThatThrownBy(() ->
                        client.mutateRow(RowMutation.create(TABLE, "k").setCell("cf", "q", 1, "v")))
                .hasMessageContaining("INVALID_ARGUMENT");
        assertThatThrownBy(() ->
                        client.readRows(Query.create(TABLE).range("k", "k")).iterator().hasNext())
                .hasMessageContaining("INVALID_ARGUMENT");
        assertThat(users.column("cf", "q")).isEqualTo(Map.of("k", "ab"));
    }

    @Test
    void aChangeStreamGoesOnThroughASplit() {
        Instant start = Instant.now().minusSeconds(1);
        bigtable.faults().splitCells(2, 1);
        users.put("a", "cf", "q", "first");
        Iterator<ChangeStreamRecord> records =
                client.readChangeStream(
                                ReadChangeStreamQuery.create("users")
                                        .streamPartition(
                                                client.generateInitialChangeStreamPartitions(
                                                                "users")
                                                        .iterator()
                                                        .next())
                                        .startTime(start))
                        .iterator();
        assertThat(
                        ((SetCell) ((ChangeStreamMutation) records.next()).getEntries().get(0))
                                .getValue()
                                .toStringUtf8())
                .isEqualTo("first");
        users.divideAt("m");
        users.put("z", "cf", "q", "second");
        CloseStream close = (CloseStream) records.next();
        assertThat(close.getNewPartitions()).hasSize(2);
        ReadChangeStreamQuery child =
                ReadChangeStreamQuery.create("users")
                        .streamPartition(close.getNewPartitions().get(1))
                        .continuationTokens(close.getChangeStreamContinuationTokens().subList(1, 2))
                        .endTime(Instant.now());
        assertThat(
                        ((ChangeStreamMutation) client.readChangeStream(child).iterator().next())
                                .getRowKey()
                                .toStringUtf8())
                .isEqualTo("z");
    }

    @Test
    void theAdminClientCreatesTables() throws IOException {
        try (var admin =
                BigtableTableAdminClient.create(
                        BigtableTableAdminSettings.newBuilderForEmulator("127.0.0.1", port)
                                .setProjectId("acme")
                                .setInstanceId("main")
                                .build())) {
            admin.createTable(CreateTableRequest.of("made").addFamily("cf"));
            assertThat(admin.getTable("made").getColumnFamilies()).hasSize(1);
        }
    }
}
