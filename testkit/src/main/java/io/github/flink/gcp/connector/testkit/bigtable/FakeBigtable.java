package io.github.flink.gcp.connector.testkit.bigtable;

import com.google.bigtable.admin.v2.ColumnFamily;
import com.google.bigtable.admin.v2.Table;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import java.time.Clock;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;

/**
 * Bigtable in memory, with its limits and its lack of order. Names are full resource names.
 * Thread-safe.
 */
@PublicEvolving
public final class FakeBigtable {
    private static final Pattern TABLE =
            Pattern.compile("projects/[\\w.:-]+/instances/[\\w-]+/tables/\\w[\\w.-]{0,49}");

    final Clock clock;
    private final Map<String, FakeBigtableTable> tables = new ConcurrentHashMap<>();
    private final BigtableFaults faults = new BigtableFaults();
    private final WriteCalls writes;

    /** Use the one of {@link FakeGoogleCloud}. */
    @Internal
    public FakeBigtable(Clock clock, ScheduledExecutorService timer) {
        this.clock = clock;
        this.writes = new WriteCalls(faults, timer);
    }

    @Internal
    public List<ServerServiceDefinition> services() {
        return List.of(
                new DataService(this, writes).bindService(), new AdminService(this).bindService());
    }

    /**
     * Creates a table with these plain families. It has one tablet, and a change stream with a
     * day's retention.
     */
    @CanIgnoreReturnValue
    public FakeBigtableTable createTable(String name, String... families) {
        Table.Builder table = Table.newBuilder().setName(name);
        table.getChangeStreamConfigBuilder()
                .getRetentionPeriodBuilder()
                .setSeconds(Duration.ofDays(1).toSeconds());
        Arrays.stream(families)
                .forEach(family ->
                        table.putColumnFamilies(family, ColumnFamily.getDefaultInstance()));
        return createTable(table.build());
    }

    /** Creates a table as the admin API describes it. */
    @CanIgnoreReturnValue
    public FakeBigtableTable createTable(Table definition) {
        Rpc.require(
                TABLE.matcher(definition.getName()).matches(),
                "Invalid table name: %s",
                definition.getName());
        definition.getColumnFamiliesMap().keySet().forEach(StoredRow::checkFamilyName);
        FakeBigtableTable table = new FakeBigtableTable(definition, clock);
        if (tables.putIfAbsent(definition.getName(), table) != null) {
            throw Rpc.error(Status.Code.ALREADY_EXISTS, "Table already exists");
        }
        return table;
    }

    /** Returns a table, or throws NOT_FOUND. */
    public FakeBigtableTable table(String name) {
        FakeBigtableTable table = tables.get(name);
        if (table == null) {
            throw Rpc.error(Status.Code.NOT_FOUND, "Not found: " + name);
        }
        return table;
    }

    /** Deletes a table with its rows. */
    public void deleteTable(String name) {
        tables.remove(name);
    }

    /** Returns the faults that are particular to Bigtable. */
    public BigtableFaults faults() {
        return faults;
    }

    /** Applies the writes that {@link BigtableFaults#landLate} still holds back. */
    public void landLateWrites() {
        writes.landAll();
    }

    @Internal
    public void tick() {
        tables.values().forEach(FakeBigtableTable::tick);
    }
}
