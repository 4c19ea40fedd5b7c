package io.github.flink.gcp.connector.pubsub.sink;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublishResponse;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.KnownDestinations;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.Schedule;
import io.github.flink.gcp.connector.transport.SimulatedNetwork;
import io.github.flink.gcp.connector.transport.send.Protocol;
import io.github.flink.gcp.connector.transport.send.SendEngine;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import io.grpc.Status;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class PublishSimulationTest {
    @Test
    @Timeout(value = 2, unit = TimeUnit.HOURS)
    void everyRecordIsSettledOnceAndInOrder() {
        Schedule.runAll(Publishing::new);
    }

    private static final class Publishing extends Schedule<TopicDestination> {
        private static final List<TopicDestination> TOPICS =
                List.of(TopicDestination.of("acme", "one"), TopicDestination.of("acme", "two"));

        private boolean ordered;

        @Override
        protected Protocol<TopicDestination> protocol(Connection connection) {
            ordered = random.nextBoolean();
            return new PublishProtocol(connection, Settings.forBuilder(), new KnownDestinations());
        }

        @Override
        protected boolean keepsOrder() {
            return ordered;
        }

        @Override
        protected void write(SendEngine<TopicDestination> engine, Item item)
                throws IOException, InterruptedException {
            String key = ordered ? "k" + item.key() : null;
            PubsubMessage message =
                    PubsubMessage.newBuilder()
                            .setData(ByteString.copyFromUtf8(item.text()))
                            .setOrderingKey(Strings.nullToEmpty(key))
                            .build();
            int field = PublishRequest.MESSAGES_FIELD_NUMBER;
            engine.claim(
                            TOPICS.get(item.key() % 2),
                            key,
                            WireBuffer.sizeOfDelimited(field, message.getSerializedSize()))
                    .writeMessage(field, message);
            engine.commit();
        }

        @Override
        protected String textOf(byte[] record) throws IOException {
            return PubsubMessage.parseFrom(record).getData().toStringUtf8();
        }

        @Override
        public void serve(SimulatedNetwork.Call<?, ?> call, byte[] bytes) throws IOException {
            PublishRequest request = PublishRequest.parseFrom(bytes);
            List<Item> batch =
                    Lists.transform(
                            request.getMessagesList(),
                            message -> item(message.getData().toStringUtf8()));
            checkState(
                    batch.stream()
                            .allMatch(item ->
                                    TOPICS.get(item.key() % 2).toString().equals(request.getTopic())
                                            && (!ordered || item.key() == batch.get(0).key())),
                    "A batch is mixed");
            if (batch.stream().anyMatch(Item::bad)) {
                call.end(Status.INVALID_ARGUMENT);
            } else {
                batch.forEach(this::apply);
                call.respond(PublishResponse.getDefaultInstance());
                call.end(Status.OK);
            }
        }
    }
}
