package io.github.flink.gcp.connector.bundle;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.MoreExecutors;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.github.flink.gcp.connector.testkit.bigquery.FakeTable;
import io.github.flink.gcp.connector.testkit.bigtable.FakeBigtableTable;
import io.github.flink.gcp.connector.testkit.cloudtasks.FakeQueue;
import io.github.flink.gcp.connector.testkit.pubsub.FakeSubscription;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Publishes numbered events at a steady rate, whatever is broken, and holds each sink to its
 * guarantee.
 */
final class Ledger implements AutoCloseable {
    static final int PER_SECOND = 100;

    private static final String PROJECT = "projects/acme/";
    private static final String EVENTS = PROJECT + "topics/events";
    private static final String COPIES = PROJECT + "topics/copies";
    private static final int WINDOW_MILLIS = 5000;

    final FakeSubscription subscription;
    private final FakeGoogleCloud cloud;
    private final FakeQueue tasks;
    private final FakeTable rows;
    private final FakeTable totals;
    private final FakeBigtableTable cells;
    private final ScheduledExecutorService publisher = Executors.newSingleThreadScheduledExecutor();
    private final AtomicInteger published = new AtomicInteger();
    private final Map<Object, Object> perWindow = new ConcurrentHashMap<>();

    Ledger(FakeGoogleCloud cloud) {
        this.cloud = cloud;
        cloud.pubSub().createSubscription(PROJECT + "subscriptions/events", EVENTS);
        cloud.pubSub().createTopic(COPIES);
        subscription = cloud.pubSub().subscription(PROJECT + "subscriptions/events");
        tasks = cloud.cloudTasks().createQueue(PROJECT + "locations/europe-west1/queues/billing");
        rows = cloud.bigQuery().createTable("acme.shop.lines", "line STRING");
        totals = cloud.bigQuery().createTable("acme.shop.totals", "slot INT64, events INT64");
        cells = cloud.bigtable().createTable(PROJECT + "instances/main/tables/cells", "cf");
        FakeBigtableTable users =
                cloud.bigtable().createTable(PROJECT + "instances/main/tables/users", "cf");
        IntStream.range(0, 10).forEach(user -> users.put("u" + user, "cf", "name", "name" + user));
    }

    /**
     * Returns the job. Each event passes a lookup and a window of its own on the way to each sink.
     * Flink 1.20 cannot plan a window function over that view, so it has group windows.
     */
    static String pipeline(String connection, String restEndpoint, String adminEndpoint) {
        return """
        CREATE TABLE events (id INT, slot BIGINT, t TIMESTAMP_LTZ(3) METADATA FROM 'event-time' VIRTUAL, p AS PROCTIME(),
          WATERMARK FOR t AS SOURCE_WATERMARK())
        WITH (%1$s, 'connector' = 'pubsub', 'subscription' = 'events', 'format' = 'json', 'scan.deduplication.enabled' = 'true'%4$s);
        CREATE TABLE users (k STRING, cf ROW<name STRING>) WITH (%1$s, %3$s, 'table' = 'users');
        CREATE TABLE cells (k STRING, cf ROW<line STRING>) WITH (%1$s, %3$s, 'table' = 'cells');
        CREATE TABLE copies (line STRING) WITH (%1$s, 'connector' = 'pubsub', 'topic' = 'copies', 'format' = 'raw');
        CREATE TABLE tasks (line STRING) WITH (%1$s, 'connector' = 'cloud-tasks', 'location' = 'europe-west1', 'queue' = 'billing',
          'format' = 'raw', 'http.url' = 'https://shop.example', 'sink.delivery-guarantee' = 'exactly-once');
        CREATE TABLE lines (line STRING) WITH (%1$s, %2$s, 'table' = 'acme.shop.lines');
        CREATE TABLE totals (slot BIGINT, events BIGINT) WITH (%1$s, %2$s, 'table' = 'acme.shop.totals');
        CREATE VIEW named AS SELECT id, slot, t, u.cf.name AS name
          FROM events JOIN users FOR SYSTEM_TIME AS OF events.p AS u ON u.k = 'u' || CAST(MOD(id, 10) AS STRING);
        CREATE VIEW windowed AS SELECT slot, TUMBLE_ROWTIME(t, INTERVAL '5' SECOND) AS t, CAST(id AS STRING) || ' ' || name || ' ' || CAST(COUNT(*) AS STRING) AS line
          FROM named GROUP BY TUMBLE(t, INTERVAL '5' SECOND), slot, id, name;
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO cells SELECT line, ROW(line) FROM windowed;
          INSERT INTO copies SELECT line FROM windowed;
          INSERT INTO tasks SELECT line FROM windowed;
          INSERT INTO lines SELECT line FROM windowed;
          INSERT INTO totals SELECT slot, COUNT(line) FROM windowed GROUP BY TUMBLE(t, INTERVAL '5' SECOND), slot;
        END;
        """
                .formatted(
                        "'project' = 'acme', " + connection,
                        "'connector' = 'bigquery', 'sink.delivery-guarantee' = 'exactly-once', 'rest-endpoint' = '"
                                + restEndpoint
                                + "'",
                        "'connector' = 'bigtable', 'instance' = 'main', 'admin-endpoint' = '"
                                + adminEndpoint
                                + "'",
                        FaultRunITCase.LONG ? "" : ", 'scan.max-delivery-pause' = '3 s'");
    }

    void start() {
        var _ =
                publisher.scheduleAtFixedRate(
                        () -> {
                            Instant now = Instant.now();
                            long slot = now.toEpochMilli() / WINDOW_MILLIS;
                            for (int i = 0; i < PER_SECOND / 10; i++) {
                                String event =
                                        "{\"id\":%d,\"slot\":%d}"
                                                .formatted(published.getAndIncrement(), slot);
                                cloud.pubSub()
                                        .publish(
                                                EVENTS,
                                                PubsubMessage.newBuilder()
                                                        .setData(ByteString.copyFromUtf8(event))
                                                        .setPublishTime(Rpc.timestamp(now))
                                                        .build());
                                perWindow.merge(slot, 1L, (count, one) -> (Long) count + 1);
                            }
                        },
                        0,
                        100,
                        TimeUnit.MILLISECONDS);
    }

    int published() {
        return published.get();
    }

    /** Returns how many events have come all the way, to the sink that commits. */
    int arrived() {
        return Math.min(rows.rows().size(), tasks.created().size());
    }

    boolean isComplete() {
        return arrived() >= published() && totals.rows().size() >= perWindow.size();
    }

    /** Returns a line on what the sinks got. */
    String check() {
        Set<String> expected =
                IntStream.range(0, published())
                        .mapToObj(id -> id + " name" + id % 10 + " 1")
                        .collect(Collectors.toSet());
        List<String> copies = cloud.pubSub().publishedText(COPIES);
        check("Pub/Sub", new HashSet<>(copies), expected);
        check("Bigtable", cells.column("cf", "line").values(), expected);
        check("Cloud Tasks", tasks.createdBodies(), expected);
        check("BigQuery", rows.column("line"), expected);
        assertThat(
                        totals.rows().stream()
                                .collect(
                                        Collectors.toMap(
                                                row -> row.get("slot"), row -> row.get("events"))))
                .isEqualTo(perWindow);
        return "%d events in %d windows, from %d deliveries: none lost; %d repeats in Pub/Sub, none in Cloud Tasks or BigQuery"
                .formatted(
                        published(),
                        perWindow.size(),
                        subscription.deliveries(),
                        copies.size() - published());
    }

    private static void check(String sink, Collection<?> got, Set<String> expected) {
        assertThat(Iterables.limit(Sets.difference(expected, new HashSet<>(got)), 20))
                .as("lost in %s", sink)
                .isEmpty();
        assertThat(got.size()).as("records in %s", sink).isEqualTo(expected.size());
    }

    /** Stops publishing. */
    @Override
    public void close() {
        MoreExecutors.shutdownAndAwaitTermination(publisher, Duration.ofSeconds(10));
    }
}
