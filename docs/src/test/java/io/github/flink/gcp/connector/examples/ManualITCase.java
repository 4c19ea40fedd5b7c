package io.github.flink.gcp.connector.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.common.reflect.ClassPath;
import io.github.flink.gcp.connector.testing.Jobs;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloudExtension;
import io.github.flink.gcp.connector.testkit.bigtable.FakeBigtableTable;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/**
 * Compiles and runs each Java and SQL block of the manual against the fakes. The only change made
 * is to add or replace the emulator endpoint. A Java block is a whole class, or may use {@code
 * env}.
 */
@ExtendWith(FakeGoogleCloudExtension.class)
class ManualITCase {
    private static final Pattern BLOCK = Pattern.compile("(?ms)^```(java|sql)\n(.*?)^```");
    private static final Pattern CLIENT_SETTING = Pattern.compile("SET '(.*)' = '(.*)'");
    private static final String SUBSCRIPTION = "projects/acme/subscriptions/clicks-flink";
    private static final String DEAD_LETTERS = "projects/acme/subscriptions/dead-replay";
    private static final String IMPORTS =
            """
            import static org.assertj.core.api.Assertions.assertThat;
            import io.grpc.Status;
            import com.google.cloud.tasks.v2.*;
            import com.google.pubsub.v1.PubsubMessage;
            import java.time.*;
            import java.util.*;
            import org.apache.flink.api.common.eventtime.*;
            import org.apache.flink.api.common.serialization.*;
            import org.apache.flink.api.common.typeinfo.Types;
            import org.apache.flink.api.connector.sink2.Sink;
            import org.apache.flink.api.connector.source.Source;
            import org.apache.flink.streaming.api.environment.*;
            import org.apache.flink.table.api.DataTypes;
            import org.apache.flink.table.data.*;
            import org.apache.flink.table.types.logical.RowType;
            import org.apache.avro.*;
            import org.apache.avro.generic.*;
            """;

    record Block(String language, String code) {}

    @AutoClose private final Jobs jobs = new Jobs();
    @TempDir Path classes;

    private static List<String> packageImports;

    @BeforeAll
    static void listPackages() throws IOException {
        packageImports =
                ClassPath.from(ManualITCase.class.getClassLoader())
                        .getTopLevelClassesRecursive("io.github.flink.gcp.connector")
                        .stream()
                        .map(type -> "import " + type.getPackageName() + ".*;\n")
                        .distinct()
                        .toList();
    }

    static List<Named<Block>> blocks() throws IOException {
        List<Named<Block>> blocks = new ArrayList<>();
        try (Stream<Path> files = Files.list(Path.of("."))) {
            Stream<Path> pages = files.filter(file -> file.toString().endsWith(".md")).sorted();
            for (Path page : Stream.concat(Stream.of(Path.of("../README.md")), pages).toList()) {
                BLOCK.matcher(Files.readString(page))
                        .results()
                        .forEach(block ->
                                blocks.add(
                                        Named.of(
                                                page + " at " + block.start(),
                                                new Block(block.group(1), block.group(2)))));
            }
        }
        return blocks;
    }

    @ParameterizedTest
    @MethodSource("blocks")
    void runs(Block block, FakeGoogleCloud cloud) throws Exception {
        cloud.pubSub().createSubscription(SUBSCRIPTION, "projects/acme/topics/clicks");
        cloud.bigQuery()
                .createTable(
                        "acme.shop.orders",
                        "id INT64, city STRING, total NUMERIC(10, 2), placed TIMESTAMP")
                .insert(1, "Bern", "9.5", "2027-01-01T00:00:00Z");
        cloud.bigQuery().createTable("acme.shop.pages", "page STRING, title STRING");
        FakeBigtableTable users =
                cloud.bigtable()
                        .createTable(
                                "projects/acme/instances/main/tables/users", "profile", "tags");
        users.put("u1", "profile", "name", "Ada");
        cloud.pubSub().createSubscription(DEAD_LETTERS, "projects/acme/topics/dead");
        cloud.pubSub().publish("projects/acme/topics/dead", "{}");
        cloud.cloudTasks().createQueue("projects/acme/locations/europe-west1/queues/billing");
        cloud.pubSub().publish("projects/acme/topics/clicks", "{\"page\":\"home\",\"hits\":1}");

        if (block.code.contains("@Test")) {
            runTestClass(block.code);
            return;
        }
        String code = block.code.replace("localhost:8085", cloud.endpoint());
        JobClient job =
                block.language.equals("sql") ? startSql(code, cloud) : startJava(code, cloud);

        if (job != null) {
            var result = job.getJobExecutionResult();
            jobs.until(() ->
                    (result.isDone() && result.get() != null)
                            || cloud.pubSub().subscription(SUBSCRIPTION).acked() > 0
                            || cloud.pubSub().subscription(DEAD_LETTERS).acked() > 0
                            || users.openChangeStreams() > 0);
        }
    }

    private JobClient startSql(String script, FakeGoogleCloud cloud) throws Exception {
        List<String> statements =
                Splitter.on(";\n")
                        .omitEmptyStrings()
                        .splitToList(
                                script.contains("emulator-endpoint")
                                        ? script
                                        : script.replaceAll(
                                                        "'(connector|type)' = 'bigquery'",
                                                        "$0, 'emulator-rest-endpoint' = '"
                                                                + cloud.bigQuery().restEndpoint()
                                                                + "'")
                                                .replaceAll(
                                                        "'(connector|type)' = '(pubsub|cloud-tasks|bigquery|bigtable)'",
                                                        "$0, 'emulator-endpoint' = '"
                                                                + cloud.endpoint()
                                                                + "'"));
        TableEnvironment tables = jobs.tables();
        for (String statement : statements.subList(0, statements.size() - 1)) {
            Matcher set = CLIENT_SETTING.matcher(statement.strip());
            if (set.matches()) {
                tables.getConfig().set(set.group(1), set.group(2));
            } else {
                tables.executeSql(statement);
            }
        }
        String last = Iterables.getLast(statements).strip();
        if (!last.startsWith("SELECT")) {
            return jobs.start(tables, last);
        }
        tables.getConfig().set("table.dml-sync", "false");
        try (CloseableIterator<Row> rows = tables.executeSql(last).collect()) {
            assertThat(rows.hasNext()).isTrue();
        }
        return null;
    }

    /** Returns null if the block has run its job itself. */
    private JobClient startJava(String code, FakeGoogleCloud cloud) throws Exception {
        String body =
                code.contains("emulatorEndpoint")
                        ? code
                        : code.replaceAll(
                                        "((Sink|Source)\\.<[\\w\\[\\]]+>|Queue\\.)builder\\(\\)",
                                        "$0.emulatorEndpoint(\"" + cloud.endpoint() + "\")")
                                .replaceAll(
                                        "BigQuery\\w+\\.<\\w+>builder\\(\\)",
                                        "$0.emulatorRestEndpoint(\""
                                                + cloud.bigQuery().restEndpoint()
                                                + "\")");
        // A whole class gets the test's environment, and leaves running it to the test.
        String program =
                code.startsWith("import")
                        ? code.replaceFirst(
                                        "(?s)public class \\w+.*?getExecutionEnvironment\\(\\);",
                                        "public class Example { public static void run(StreamExecutionEnvironment env) throws Exception {")
                                .replace("env.execute();", "")
                        : "%s%s public class Example { public static void run(StreamExecutionEnvironment env) throws Exception {%n%s}}"
                                .formatted(IMPORTS, ourImports(code), body);
        URL folder = compile(program);
        jobs.config.set(PipelineOptions.CLASSPATHS, List.of(folder.toString()));
        ClassLoader original = Thread.currentThread().getContextClassLoader();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {folder}, original)) {
            Thread.currentThread().setContextClassLoader(loader);
            StreamExecutionEnvironment env = jobs.env();
            loader.loadClass("Example")
                    .getMethod("run", StreamExecutionEnvironment.class)
                    .invoke(null, env);
            return program.contains("env.execute(") ? null : jobs.start(env);
        } finally {
            Thread.currentThread().setContextClassLoader(original);
        }
    }

    /** Runs a block that is a JUnit test class. */
    private void runTestClass(String code) throws Exception {
        URL directory = compile(code.replaceFirst("class \\w+", "class Example"));
        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {directory}, getClass().getClassLoader())) {
            SummaryGeneratingListener listener = new SummaryGeneratingListener();
            LauncherFactory.create()
                    .execute(
                            LauncherDiscoveryRequestBuilder.request()
                                    .selectors(
                                            DiscoverySelectors.selectClass(
                                                    loader.loadClass("Example")))
                                    .build(),
                            listener);
            assertThat(listener.getSummary().getFailures())
                    .extracting(TestExecutionSummary.Failure::getException)
                    .isEmpty();
            assertThat(listener.getSummary().getTestsSucceededCount()).isPositive();
        }
    }

    /** Compiles the class {@code Example} for Flink's Java version, and returns its directory. */
    private URL compile(String program) throws IOException {
        Path source = Files.writeString(classes.resolve("Example.java"), program);
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        int exit =
                ToolProvider.getSystemJavaCompiler()
                        .run(null, errors, errors, "-proc:none", "--release=17", source.toString());
        assertThat(exit).as(errors.toString(UTF_8)).isZero();
        return classes.toUri().toURL();
    }

    /** BigQuery and Bigtable have types of the same name, so a block gets those of one. */
    private static String ourImports(String code) {
        String other = code.contains("Bigtable") ? "connector.bigquery" : "connector.bigtable";
        return packageImports.stream()
                .filter(line -> !line.contains(other))
                .collect(Collectors.joining());
    }
}
