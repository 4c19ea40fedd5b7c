package io.github.flink.gcp.connector.bigtable;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.bigtable.sink.BigtableSink;
import io.github.flink.gcp.connector.bigtable.sink.BigtableSinkBuilder;
import io.github.flink.gcp.connector.bigtable.sink.serializer.RowMutations;
import io.github.flink.gcp.connector.testing.RecordedMetrics;
import io.github.flink.gcp.connector.testing.WriterHarness;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.bigtable.BigtableFaults;
import io.github.flink.gcp.connector.testkit.bigtable.FakeBigtableTable;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

/** A table on the fake. */
@ExtendWith(FakeGoogleCloudExtension.class)
public abstract class InstanceTest {
    protected static final String USERS = "projects/acme/instances/main/tables/users";
    protected static final Column NAME = Column.of("cf", "name");

    protected FakeGoogleCloud cloud;
    protected FakeBigtableTable users;
    protected BigtableFaults faults;

    @BeforeEach
    void createTable(FakeGoogleCloud fake) {
        cloud = fake;
        users = fake.bigtable().createTable(USERS, "cf", "other");
        faults = fake.bigtable().faults();
    }

    protected Settings settings() {
        Settings settings = Settings.forBuilder();
        settings.set(BigtableOptions.TABLE, USERS);
        settings.set(ConnectionOptions.EMULATOR_ENDPOINT, cloud.endpoint());
        return settings;
    }

    protected <T, W> BigtableSinkBuilder<T, W> aimed(BigtableSinkBuilder<T, W> sink) {
        return sink.table(TableDestination.of(USERS)).emulatorEndpoint(cloud.endpoint());
    }

    /** Takes key=value for a cell, and a bare key for the row's deletion. */
    protected BigtableSinkBuilder<String, RowMutations> sink() {
        return aimed(BigtableSink.<String>builder())
                .serializer((change, row) -> {
                    String[] parts = change.split("=", -1);
                    row.key(parts[0]);
                    if (parts.length == 1) {
                        row.deleteRow();
                    } else {
                        row.setCell(NAME, parts[1]);
                    }
                });
    }

    @CanIgnoreReturnValue
    protected static <T> RecordedMetrics write(BigtableSinkBuilder<T, ?> sink, List<T> records)
            throws Exception {
        try (WriterHarness<T> writer = new WriterHarness<>(sink.build())) {
            writer.writeAndFlush(records);
            return writer.metrics;
        }
    }

    protected Map<String, String> names() {
        return users.column("cf", "name");
    }

    protected static List<String> keys(int from, int to) {
        return IntStream.range(from, to).mapToObj("k%05d"::formatted).toList();
    }

    /** Gives each row its key as its name. */
    protected void fill(int rows) {
        keys(0, rows).forEach(key -> users.put(key, "cf", "name", key));
    }

    protected static ByteString bytes(String text) {
        return ByteString.copyFromUtf8(text);
    }
}
