package io.github.flink.gcp.connector.bigtable;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.cloud.bigtable.data.v2.BigtableDataClient;
import com.google.cloud.bigtable.data.v2.BigtableDataSettings;
import com.google.cloud.bigtable.data.v2.models.RowMutation;
import com.google.cloud.bigtable.data.v2.models.TableId;
import com.google.common.collect.Streams;
import com.google.common.primitives.Longs;
import io.github.flink.gcp.connector.testing.Jobs;
import io.github.flink.gcp.connector.testing.Processes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Google's emulator, with Google's client library at the other end. */
class EmulatorITCase {
    private static final String PROGRAM =
            "/gcloud/bigtable-linux-x86_64/platform/bigtable-emulator/cbtemulator";
    private static final TableId TABLE = TableId.of("users");

    @AutoClose private final Jobs jobs = new Jobs();
    private final int port = Processes.freePort();

    private Process emulator;

    @AutoClose private BigtableDataClient client;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        assumeTrue(
                System.getProperty("os.name").equals("Linux")
                        && System.getProperty("os.arch").equals("amd64"),
                "The emulator is run on Linux for x86-64 only");
        Path program = folder.resolve("emulator");
        try (InputStream bytes = getClass().getResourceAsStream(PROGRAM)) {
            Files.copy(bytes, program);
        }
        assertThat(program.toFile().setExecutable(true)).isTrue();
        emulator =
                new ProcessBuilder(program.toString(), "-host", "127.0.0.1", "-port", "" + port)
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .start();
        Processes.awaitPort(port);
        client =
                BigtableDataClient.create(
                        BigtableDataSettings.newBuilderForEmulator("127.0.0.1", port)
                                .setProjectId("acme")
                                .setInstanceId("main")
                                .build());
    }

    @AfterEach
    void stop() {
        if (emulator != null) {
            emulator.destroyForcibly();
        }
    }

    private String ddl(String name, String families) {
        return "CREATE TABLE %s (k STRING PRIMARY KEY NOT ENFORCED, %s) WITH ('connector' = 'bigtable', 'table' = 'projects/acme/instances/main/tables/users', 'emulator-endpoint' = '127.0.0.1:%d')"
                .formatted(name, families, port);
    }

    @Test
    void writesScansAndLookupsAgree() throws Exception {
        TableEnvironment tables =
                jobs.tables(
                        ddl("narrow", "cf ROW<n BIGINT>"),
                        ddl("t", "cf ROW<n BIGINT, `é.*` STRING>, `more.x` MAP<STRING, STRING>"),
                        "CREATE TABLE numbers (n BIGINT, p AS PROCTIME()) WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '2999')");
        tables.executeSql("INSERT INTO narrow SELECT 'k' || CAST(n AS STRING), ROW(n) FROM numbers")
                .await();
        tables.executeSql("INSERT INTO t VALUES ('k7', ROW(-7, 'ours'), MAP['a', 'b'])").await();
        assertThat(
                        client.readRow(TABLE, "k7")
                                .getCells("cf", "é.*")
                                .get(0)
                                .getValue()
                                .toStringUtf8())
                .isEqualTo("ours");
        assertThat(client.readRow(TABLE, "k2999").getCells().get(0).getValue().toByteArray())
                .isEqualTo(Longs.toByteArray(2999));

        client.mutateRow(
                RowMutation.create(TABLE, "k8")
                        .setCell("cf", "é.*", "x".repeat(5 << 20))
                        .setCell("cf", "éé", "not declared"));
        client.mutateRow(RowMutation.create(TABLE, "k9").deleteRow());
        client.mutateRow(RowMutation.create(TABLE, "k9x").setCell("more.x", "c", "theirs"));
        String read = "t.k, t.cf.n, CHAR_LENGTH(t.cf.`é.*`)";
        assertThat(
                        jobs.select(
                                tables,
                                "SELECT "
                                        + read
                                        + " FROM t WHERE k IN ('k7', 'k8', 'k9') OR k > 'k999'",
                                3))
                .containsExactlyInAnyOrder(
                        "+I[k7, -7, 4]", "+I[k8, 8, 5242880]", "+I[k9x, null, null]");
        assertThat(Streams.stream(tables.executeSql("SELECT k FROM t").collect()).count())
                .isEqualTo(3000);
        assertThat(
                        Streams.stream(
                                        tables.executeSql(
                                                        "SELECT v.n FROM (SELECT *, 'k' || CAST(n AS STRING) k FROM numbers) v JOIN t FOR SYSTEM_TIME AS OF v.p ON t.k = v.k WHERE t.cf.n = v.n")
                                                .collect())
                                .count())
                .isEqualTo(2998);
    }
}
