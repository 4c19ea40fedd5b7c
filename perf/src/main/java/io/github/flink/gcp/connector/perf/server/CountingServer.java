package io.github.flink.gcp.connector.perf.server;

import com.google.cloud.tasks.v2.CloudTasksGrpc;
import com.google.cloud.tasks.v2.CreateTaskRequest;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.Task;
import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublishResponse;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.SubscriberGrpc;
import io.github.flink.gcp.connector.perf.Scenario;
import io.grpc.InsecureServerCredentials;
import io.grpc.Server;
import io.grpc.ServerCallHandler;
import io.grpc.ServerCredentials;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.logging.LogManager;
import java.util.stream.LongStream;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Counts the records of each request and answers 20 ms later, with 100 streams per connection. */
public final class CountingServer implements AutoCloseable {
    private static final long ANSWER_DELAY_MILLIS = 20;
    private static final byte[] EMPTY = {};
    private static final byte[] CREATED_TASK =
            Task.newBuilder()
                    .setName(
                            "projects/acme/locations/europe-west1/queues/billing/tasks/1234567890123456789")
                    .setHttpRequest(
                            HttpRequest.newBuilder()
                                    .setUrl("https://billing.example/invoices")
                                    .setHttpMethod(HttpMethod.POST)
                                    .putHeaders("Content-Type", "application/json")
                                    .putHeaders("User-Agent", "Google-Cloud-Tasks"))
                    .setView(Task.View.BASIC)
                    .build()
                    .toByteArray();

    static {
        // gRPC would log every response that a job's exit cuts off.
        LogManager.getLogManager().reset();
    }

    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final AtomicLong records = new AtomicLong();
    private final AtomicLong acknowledged = new AtomicLong();
    private final Map<Integer, byte[]> publishResponses = new ConcurrentHashMap<>();
    private final List<MessageFeed> feeds = new CopyOnWriteArrayList<>();
    private final boolean countsPublished;
    private final Server server;
    private volatile @Nullable Histogram transit;

    public CountingServer(Scenario scenario) throws IOException {
        this(scenario, InsecureServerCredentials.create());
    }

    public CountingServer(Scenario scenario, ServerCredentials security) throws IOException {
        countsPublished = !scenario.has(Scenario.Trait.DEAD_LETTERS);
        ServerServiceDefinition publisher =
                ServerServiceDefinition.builder(PublisherGrpc.SERVICE_NAME)
                        .addMethod(
                                Raw.method(PublisherGrpc.getPublishMethod(), this::publish),
                                answerLater())
                        .build();
        ServerServiceDefinition subscriber =
                ServerServiceDefinition.builder(SubscriberGrpc.SERVICE_NAME)
                        .addMethod(
                                Raw.method(
                                        SubscriberGrpc.getAcknowledgeMethod(), this::acknowledge),
                                answerLater())
                        .addMethod(
                                Raw.method(
                                        SubscriberGrpc.getModifyAckDeadlineMethod(), ids -> EMPTY),
                                answerLater())
                        .addMethod(
                                Raw.responses(SubscriberGrpc.getStreamingPullMethod()),
                                ServerCalls.asyncBidiStreamingCall(client -> {
                                    MessageFeed feed =
                                            new MessageFeed(
                                                    scenario, client, records, acknowledged, feeds);
                                    feeds.add(feed);
                                    return feed;
                                }))
                        .build();
        server =
                NettyServerBuilder.forAddress(
                                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                                security)
                        .directExecutor()
                        .intercept(
                                new Refusals(
                                        scenario.has(Scenario.Trait.FAILING)
                                                ? 100
                                                : Long.MAX_VALUE))
                        .maxConcurrentCallsPerConnection(100)
                        .maxInboundMessageSize(11 << 20)
                        .permitKeepAliveTime(25, TimeUnit.SECONDS)
                        .addService(publisher)
                        .addService(subscriber)
                        .addService(new BigtableServer(scenario, records, this::later).service())
                        .addServices(new BigQueryServer(scenario, records, this::later).services())
                        .addService(
                                ServerServiceDefinition.builder(CloudTasksGrpc.SERVICE_NAME)
                                        .addMethod(
                                                Raw.method(
                                                        CloudTasksGrpc.getCreateTaskMethod(),
                                                        this::createTask),
                                                answerLater())
                                        .build())
                        .build()
                        .start();
    }

    public String endpoint() {
        return "127.0.0.1:" + server.getPort();
    }

    /** Returns how many records have come in, or for a pull have gone out. */
    public long records() {
        return records.get();
    }

    public long acknowledged() {
        return acknowledged.get();
    }

    /** From now on takes each payload for the {@code nanoTime} at which it was written. */
    public Histogram recordTransitTimes() {
        Histogram times = new ConcurrentHistogram(3);
        transit = times;
        return times;
    }

    /** The request has already been turned into its response, while it was read. */
    private ServerCallHandler<byte[], byte[]> answerLater() {
        return ServerCalls.asyncUnaryCall((response, client) -> {
            ((ServerCallStreamObserver<byte[]>) client).setOnCancelHandler(() -> {});
            later(() -> {
                client.onNext(response);
                client.onCompleted();
            });
        });
    }

    private void later(Runnable answer) {
        var _ = timer.schedule(answer, ANSWER_DELAY_MILLIS, TimeUnit.MILLISECONDS);
    }

    private byte[] publish(InputStream request) throws IOException {
        Histogram times = transit;
        int count;
        if (times == null) {
            count = Raw.count(request, PublishRequest.MESSAGES_FIELD_NUMBER);
        } else {
            long now = System.nanoTime();
            List<PubsubMessage> messages = PublishRequest.parseFrom(request).getMessagesList();
            messages.forEach(
                    m -> times.recordValue(now - Long.parseLong(m.getData().toStringUtf8())));
            count = messages.size();
        }
        records.addAndGet(countsPublished ? count : 0);
        return publishResponses.computeIfAbsent(
                count,
                size ->
                        PublishResponse.newBuilder()
                                .addAllMessageIds(
                                        LongStream.range(0, size)
                                                .mapToObj(i ->
                                                        Long.toString(1_000_000_000_000_000L + i))
                                                .toList())
                                .build()
                                .toByteArray());
    }

    private byte[] createTask(InputStream request) throws IOException {
        records.addAndGet(Raw.count(request, CreateTaskRequest.TASK_FIELD_NUMBER));
        return CREATED_TASK;
    }

    private byte[] acknowledge(InputStream request) throws IOException {
        acknowledged.addAndGet(Raw.count(request, AcknowledgeRequest.ACK_IDS_FIELD_NUMBER));
        feeds.forEach(MessageFeed::pump);
        return EMPTY;
    }

    @Override
    public void close() {

        server.shutdownNow();
        timer.shutdownNow();
    }
}
