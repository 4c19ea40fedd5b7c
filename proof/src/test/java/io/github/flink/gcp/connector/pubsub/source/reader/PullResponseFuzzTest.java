package io.github.flink.gcp.connector.pubsub.source.reader;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.StreamingPullResponse;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import io.github.flink.gcp.connector.testing.FuzzTarget;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.stream.Stream;

class PullResponseFuzzTest extends FuzzTarget {
    private final AckTarget.Targets targets =
            new AckTarget.Targets(SubscriptionDestination.of("acme", "reader"));

    @Override
    protected List<byte[]> samples() throws Exception {
        return Stream.of("1500", "2027-01-01T00:00:00.5+01:00")
                .map(time -> {
                    StreamingPullResponse.Builder response = StreamingPullResponse.newBuilder();
                    response.getSubscriptionPropertiesBuilder().setMessageOrderingEnabled(true);
                    response.addReceivedMessagesBuilder()
                            .setAckId("ack")
                            .setDeliveryAttempt(2)
                            .getMessageBuilder()
                            .setData(ByteString.copyFromUtf8("data"))
                            .setMessageId("1")
                            .setOrderingKey("k")
                            .putAttributes("at", time)
                            .getPublishTimeBuilder()
                            .setSeconds(5)
                            .setNanos(6);
                    return response.build().toByteArray();
                })
                .toList();
    }

    @Override
    protected void decode(byte[] input) throws Exception {
        Delivery delivery = new Delivery(new ByteArrayInputStream(input), targets);
        IncomingMessage message = new IncomingMessage();
        for (int i = 0; i < delivery.ids.count; i++) {
            delivery.next(message);
            message.forEachAttribute((key, value) -> {});
            new EventTimes("at").apply(message);
            var _ =
                    List.of(
                            message.data(),
                            message.messageId(),
                            message.orderingKey(),
                            message.toProto());
        }
    }
}
