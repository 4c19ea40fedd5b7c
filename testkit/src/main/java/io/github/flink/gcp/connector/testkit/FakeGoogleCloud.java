package io.github.flink.gcp.connector.testkit;

import com.google.common.base.Splitter;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import io.github.flink.gcp.connector.testkit.bigquery.FakeBigQuery;
import io.github.flink.gcp.connector.testkit.bigtable.FakeBigtable;
import io.github.flink.gcp.connector.testkit.cloudtasks.FakeCloudTasks;
import io.github.flink.gcp.connector.testkit.pubsub.FakePubSub;
import io.grpc.InsecureServerCredentials;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.ServerCredentials;
import io.grpc.ServerServiceDefinition;
import io.grpc.TlsServerCredentials;
import io.grpc.inprocess.InProcessServerBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * One gRPC server with a fake of each service. Give {@link #endpoint()} to a connector as its
 * emulator endpoint. The fakes keep everything in memory and check no credentials.
 */
@PublicEvolving
public final class FakeGoogleCloud implements AutoCloseable {
    private static final long TICK_MILLIS = 20;

    private final ScheduledExecutorService timer =
            Executors.newSingleThreadScheduledExecutor(
                    new ThreadFactoryBuilder()
                            .setDaemon(true)
                            .setNameFormat("fake-google-cloud")
                            .build());
    private final FakeClock clock = new FakeClock();
    private final FakePubSub pubSub = new FakePubSub(clock);
    private final FakeCloudTasks cloudTasks = new FakeCloudTasks(clock);
    private final FakeBigQuery bigQuery = new FakeBigQuery(clock, timer);
    private final FakeBigtable bigtable = new FakeBigtable(clock, timer);
    private final List<ServerServiceDefinition> services =
            Stream.of(
                            pubSub.services(),
                            cloudTasks.services(),
                            bigQuery.services(),
                            bigtable.services())
                    .flatMap(List::stream)
                    .toList();
    private final Faults faults;
    private final IntFunction<ServerBuilder<?>> listener;

    private @Nullable Server server;
    private int port;

    private FakeGoogleCloud(int port, IntFunction<ServerBuilder<?>> listener) throws IOException {
        this.port = port;
        this.listener = listener;
        this.faults =
                new Faults(
                        services.stream()
                                .flatMap(service -> service.getMethods().stream())
                                .map(method -> method.getMethodDescriptor().getBareMethodName())
                                .collect(Collectors.toCollection(TreeSet::new)),
                        timer);
        comeBack();
        var unused =
                timer.scheduleWithFixedDelay(
                        this::tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }

    private void tick() {
        pubSub.tick();
        cloudTasks.tick();
        bigQuery.tick();
        bigtable.tick();
    }

    /** Starts on a free loopback port. */
    public static FakeGoogleCloud start() throws IOException {
        return start(0);
    }

    /** Starts on this loopback port. */
    public static FakeGoogleCloud start(int port) throws IOException {
        return new FakeGoogleCloud(port, at -> loopback(at, InsecureServerCredentials.create()));
    }

    /** Starts on a free loopback port with TLS, for a connector's {@code endpoint} option. */
    public static FakeGoogleCloud startWithTls(KeyManager... keys) throws IOException {
        ServerCredentials tls = TlsServerCredentials.newBuilder().keyManager(keys).build();
        return new FakeGoogleCloud(0, at -> loopback(at, tls));
    }

    /** Starts without a socket, for gRPC's in-process channels of this name. */
    public static FakeGoogleCloud startInProcess(String name) throws IOException {
        return new FakeGoogleCloud(0, at -> InProcessServerBuilder.forName(name));
    }

    private static ServerBuilder<?> loopback(int port, ServerCredentials credentials) {
        return NettyServerBuilder.forAddress(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), port), credentials)
                .maxConcurrentCallsPerConnection(100)
                .maxInboundMessageSize(32 << 20)
                .permitKeepAliveTime(25, TimeUnit.SECONDS);
    }

    /** Returns {@code host:port}. */
    public synchronized String endpoint() {
        return "127.0.0.1:" + port;
    }

    /** Returns the Pub/Sub fake. */
    public FakePubSub pubSub() {
        return pubSub;
    }

    /** Returns the Cloud Tasks fake. */
    public FakeCloudTasks cloudTasks() {
        return cloudTasks;
    }

    /** Returns the BigQuery fake, whose REST API has an endpoint of its own. */
    public FakeBigQuery bigQuery() {
        return bigQuery;
    }

    /** Returns the Bigtable fake. */
    public FakeBigtable bigtable() {
        return bigtable;
    }

    /** Returns the faults of all services. */
    public Faults faults() {
        return faults;
    }

    /** Returns the clock of all services. */
    public FakeClock clock() {
        return clock;
    }

    /** Breaks every connection and refuses new ones. The fakes keep their state. */
    public synchronized void goDown() {
        if (server != null) {
            try {
                server.shutdownNow().awaitTermination(10, TimeUnit.SECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            server = null;
        }
    }

    /** Sends GOAWAY on every connection and takes new ones. The old are closed after a second. */
    public synchronized void goAway() throws IOException {
        Server old = server;
        if (old != null) {
            old.shutdown();
            server = null;
            comeBack();
            var unused = timer.schedule(old::shutdownNow, 1, TimeUnit.SECONDS);
        }
    }

    /** Listens again on the same port. */
    public synchronized void comeBack() throws IOException {
        if (server == null) {
            ServerBuilder<?> builder = listener.apply(port).addServices(services);
            server =
                    builder.intercept(Rpc.KEEP_ROUTING)
                            .intercept(faults::intercept)
                            .build()
                            .start();
            port = server.getPort();
        }
    }

    @Override
    public void close() {
        goDown();
        bigQuery.stopRest();
        timer.shutdownNow();
    }

    /**
     * Serves until the process is stopped. The arguments are a port, then the resources to create:
     * {@code projects/P/topics/T}, {@code projects/P/subscriptions/S} for the topic before it, and
     * {@code projects/P/locations/L/queues/Q}. For BigQuery they are {@code project.dataset} and
     * {@code project.dataset.table=COLUMNS}, and for Bigtable {@code
     * projects/P/instances/I/tables/T=FAMILY,...}. A loopback {@code http://} URL is where tasks
     * are dispatched.
     */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        if (arguments.length == 0 || !arguments[0].matches("\\d{1,5}")) {
            System.err.println(
                    "Usage: FakeGoogleCloud PORT [projects/P/topics/T [projects/P/subscriptions/S]... | projects/P/locations/L/queues/Q | P.DATASET | P.DATASET.TABLE=COLUMNS | projects/P/instances/I/tables/T=FAMILY,... | http://127.0.0.1:PORT]...");
            System.exit(2);
        }
        try (FakeGoogleCloud cloud = start(Integer.parseInt(arguments[0]))) {
            String topic = "";
            for (String name : List.of(arguments).subList(1, arguments.length)) {
                if (name.startsWith("http://")) {
                    cloud.cloudTasks.dispatchTo(URI.create(name));
                } else if (name.contains("/instances/")) {
                    List<String> parts =
                            Splitter.onPattern("[=,]")
                                    .trimResults()
                                    .omitEmptyStrings()
                                    .splitToList(name);
                    cloud.bigtable.createTable(
                            parts.get(0), parts.subList(1, parts.size()).toArray(String[]::new));
                } else if (name.contains("=")) {
                    cloud.bigQuery.createTable(
                            name.substring(0, name.indexOf('=')),
                            name.substring(name.indexOf('=') + 1));
                } else if (!name.contains("/")) {
                    cloud.bigQuery.createDataset(name);
                } else if (name.contains("/queues/")) {
                    cloud.cloudTasks.createQueue(name);
                } else if (name.contains("/subscriptions/")) {
                    cloud.pubSub.createSubscription(name, topic);
                } else {
                    topic = name;
                    cloud.pubSub.createTopic(name);
                }
            }
            System.out.println(
                    "Listening on "
                            + cloud.endpoint()
                            + ", and for BigQuery's REST API on "
                            + cloud.bigQuery.restEndpoint());
            Thread.currentThread().join();
        }
    }
}
