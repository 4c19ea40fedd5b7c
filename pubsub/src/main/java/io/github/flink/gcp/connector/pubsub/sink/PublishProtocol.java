package io.github.flink.gcp.connector.pubsub.sink;

import com.google.protobuf.Empty;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublisherGrpc;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.Compression;
import io.github.flink.gcp.connector.base.sink.KnownDestinations;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.send.Protocol;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.github.flink.gcp.connector.transport.wire.WireMethods;
import io.github.flink.gcp.connector.transport.wire.WireRequest;
import io.grpc.CallOptions;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;

/** The Publish call, and what its answers mean. */
@Internal
public final class PublishProtocol implements Protocol<TopicDestination> {
    private static final MethodDescriptor<WireRequest, Empty> PUBLISH =
            WireMethods.statusOnly(PublisherGrpc.getPublishMethod());
    private static final Duration DEADLINE = Duration.ofSeconds(60);
    private static final int SMALLEST_WORTH_COMPRESSING = 240;

    private final Connection connection;
    private final TopicCreator creator;
    private final KnownDestinations knownTopics;
    private final boolean gzip;

    public PublishProtocol(
            Connection connection, Settings settings, KnownDestinations knownTopics) {
        this.connection = connection;
        this.knownTopics = knownTopics;
        this.creator = new TopicCreator(connection, settings, knownTopics);
        this.gzip = settings.require(SinkOptions.COMPRESSION) == Compression.GZIP;
    }

    @Override
    public int maxBatchRecords() {
        return 1000;
    }

    @Override
    public String activity(TopicDestination topic) {
        return "publishing to " + topic;
    }

    @Override
    public Route route(TopicDestination topic) {
        Routing routing = new Routing("topic", topic.toString());
        byte[] header =
                PublishRequest.newBuilder().setTopic(topic.toString()).build().toByteArray();
        return (messages, count, reply) -> {
            WireRequest request = new WireRequest(header, messages);
            CallOptions options = connection.within(DEADLINE);
            if (gzip && request.size() >= SMALLEST_WORTH_COMPRESSING) {
                options = options.withCompression("gzip");
            }
            connection.call(
                    PUBLISH,
                    routing,
                    options,
                    request,
                    (outcome, ids) -> judge(topic, outcome, reply));
        };
    }

    @Override
    public void close() {
        creator.close();
    }

    private void judge(TopicDestination topic, Outcome outcome, Consumer<Verdict> reply) {
        if (outcome.isOk()) {
            knownTopics.add(topic.toString());
            reply.accept(Verdict.ACCEPTED);
        } else if (outcome.isTransient()) {
            reply.accept(Verdict.retry(outcome));
        } else if (outcome.code() == Status.Code.INVALID_ARGUMENT) {
            reply.accept(Verdict.rejected(outcome));
        } else if (outcome.code() == Status.Code.NOT_FOUND) {
            creator.onMissing(topic, outcome, reply);
        } else {
            reply.accept(
                    Verdict.failed(
                            outcome,
                            outcome.asFailure(
                                    "publish to " + topic,
                                    "pubsub.topics.publish (roles/pubsub.publisher)")));
        }
    }
}
