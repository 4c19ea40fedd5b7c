package io.github.flink.gcp.connector.testkit.pubsub;

import static io.github.flink.gcp.connector.testkit.Rpc.require;

import com.google.common.base.Ascii;
import com.google.common.base.Utf8;
import com.google.protobuf.Message;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Topic;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import java.util.List;

/** Pub/Sub's rules for requests. Each throws the status that the service answers with. */
final class Limits {
    private static final String ID = "/(?!goog)[A-Za-z][\\w.~+%-]{2,254}";

    private Limits() {}

    static void name(String name, String collection) {
        require(
                name.matches("projects/[^/]+/" + collection + ID),
                "Invalid resource name given (name=%s)",
                name);
    }

    static void topic(Topic topic) {
        name(topic.getName(), "topics");
        long retention = topic.getMessageRetentionDuration().getSeconds();
        require(
                !topic.hasMessageRetentionDuration()
                        || (retention >= 600 && retention <= 31 * 86_400),
                "The message retention must be from 10 minutes to 31 days");
    }

    static void publish(PublishRequest request) {
        int count = request.getMessagesCount();
        require(
                count >= 1 && count <= 1000,
                "A request must have 1 to 1000 messages, not %d",
                count);
        require(
                request.getSerializedSize() <= 10_000_000,
                "Request payload size exceeds the limit: 10000000 bytes");
        for (PubsubMessage message : request.getMessagesList()) {
            message(message);
            if (!message.getOrderingKey().equals(request.getMessages(0).getOrderingKey())) {
                throw Rpc.error(
                        Status.Code.FAILED_PRECONDITION,
                        "In a single publish request, all messages must have the same ordering key");
            }
        }
    }

    private static void message(PubsubMessage message) {
        require(
                !message.getData().isEmpty() || message.getAttributesCount() > 0,
                "A message must have data or at least one attribute");
        require(message.getAttributesCount() <= 100, "A message may have 100 attributes");
        require(message.getOrderingKeyBytes().size() <= 1024, "The ordering key is too long");
        message.getAttributesMap()
                .forEach((key, value) -> {
                    require(
                            !key.isEmpty()
                                    && Utf8.encodedLength(key) <= 256
                                    && !Ascii.toLowerCase(key).startsWith("goog"),
                            "An attribute key is not valid");
                    require(Utf8.encodedLength(value) <= 1024, "An attribute is too long");
                });
    }

    static void ackRequest(Message request, List<String> ids) {
        require(!ids.isEmpty(), "No ack ids specified");
        require(
                request.getSerializedSize() <= 524_288,
                "Request payload size exceeds the limit: 524288 bytes");
    }

    static void deadline(int seconds, int least) {
        require(
                seconds >= least && seconds <= 600,
                "The ack deadline must be from %d to 600 seconds, not %d",
                least,
                seconds);
    }
}
