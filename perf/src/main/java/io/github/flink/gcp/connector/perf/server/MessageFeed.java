package io.github.flink.gcp.connector.perf.server;

import com.google.common.base.Strings;
import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import io.github.flink.gcp.connector.perf.Scenario;
import io.github.flink.gcp.connector.perf.job.Payloads;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;

/** A StreamingPull stream with no end of messages. It obeys the client's flow control. */
final class MessageFeed implements StreamObserver<StreamingPullRequest> {
    private static final int ACK_ID_BYTES = 180;
    private static final int ID_DIGITS = 16;
    private static final String PLACEHOLDER = "#".repeat(ID_DIGITS);

    private final ServerCallStreamObserver<byte[]> client;
    private final AtomicLong sent;
    private final AtomicLong acknowledged;
    private final List<MessageFeed> feeds;
    private final int messages;
    private final byte[] response;
    private final byte[] pingAnswer;

    /** Where the ack id and the message id of each message are to be made unique. */
    private final int[] ids;

    /** Where the publish times are to be kept current, if the job's work depends on them. */
    private final int[] publishTimes;

    private long window = -1;
    private boolean ended;

    MessageFeed(
            Scenario scenario,
            StreamObserver<byte[]> client,
            AtomicLong sent,
            AtomicLong acknowledged,
            List<MessageFeed> feeds) {
        this.client = (ServerCallStreamObserver<byte[]>) client;
        this.sent = sent;
        this.acknowledged = acknowledged;
        this.feeds = feeds;
        this.messages =
                scenario.work() == Scenario.Work.PULL
                        ? Math.min(1000, 1_000_000 / scenario.bytes())
                        : 0;
        boolean ordered = scenario.has(Scenario.Trait.ORDERING_KEYS);
        StreamingPullResponse.Builder template = StreamingPullResponse.newBuilder();
        template.getSubscriptionPropertiesBuilder()
                .setMessageOrderingEnabled(ordered)
                .setExactlyOnceDeliveryEnabled(scenario.has(Scenario.Trait.EXACTLY_ONCE));
        pingAnswer = template.build().toByteArray();
        Timestamp publishTime = createPublishTime();
        for (int i = 0; i < messages; i++) {
            template.addReceivedMessagesBuilder()
                    .setAckId(Strings.padStart(PLACEHOLDER, ACK_ID_BYTES, 'A'))
                    .getMessageBuilder()
                    .setData(ByteString.copyFromUtf8(Payloads.text(scenario, i)))
                    .setMessageId(PLACEHOLDER)
                    .setPublishTime(publishTime);
            PubsubMessage.Builder message =
                    template.getReceivedMessagesBuilder(i).getMessageBuilder();
            if (ordered) {
                message.setOrderingKey(Payloads.orderingKey(i));
            }
            if (scenario.has(Scenario.Trait.EVENT_TIME)) {
                message.putAttributes("at", Long.toString(System.currentTimeMillis() + i));
            }
        }
        response = template.build().toByteArray();
        ids = findOffsets(PLACEHOLDER);
        publishTimes =
                scenario.has(Scenario.Trait.DEDUPLICATED)
                        ? findOffsets(
                                publishTime.toByteString().toString(StandardCharsets.ISO_8859_1))
                        : new int[0];
        this.client.setOnReadyHandler(this::pump);
        this.client.setOnCancelHandler(this::end);
    }

    /** Every result has the same encoded length. */
    private static Timestamp createPublishTime() {
        return Timestamp.newBuilder()
                .setSeconds(Instant.now().getEpochSecond())
                .setNanos(123_000_000)
                .build();
    }

    private int[] findOffsets(String bytes) {
        return Pattern.compile(bytes, Pattern.LITERAL)
                .matcher(new String(response, StandardCharsets.ISO_8859_1))
                .results()
                .mapToInt(match -> match.start())
                .toArray();
    }

    @Override
    public synchronized void onNext(StreamingPullRequest request) {
        if (window < 0) {
            window = request.getMaxOutstandingMessages();
            pump();
        } else {
            client.onNext(pingAnswer);
        }
    }

    synchronized void pump() {
        while (!ended && window >= 0 && messages > 0 && client.isReady() && hasRoom()) {
            long first = sent.getAndAdd(messages);
            for (int i = 0; i < ids.length; i++) {
                long id = first + i / 2;
                for (int digit = ID_DIGITS - 1; digit >= 0; digit--, id >>>= 3) {
                    response[ids[i] + digit] = (byte) ('0' + (id & 7));
                }
            }
            ByteString publishTime = createPublishTime().toByteString();
            for (int offset : publishTimes) {
                publishTime.copyTo(response, offset);
            }
            client.onNext(response);
        }
    }

    private boolean hasRoom() {
        return window == 0 || sent.get() - acknowledged.get() + messages <= window * feeds.size();
    }

    private synchronized void end() {
        ended = true;
        feeds.remove(this);
    }

    @Override
    public void onError(Throwable cancelled) {
        end();
    }

    @Override
    public synchronized void onCompleted() {
        end();
        client.onCompleted();
    }
}
