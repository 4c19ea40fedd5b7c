package io.github.flink.gcp.connector.pubsub.deadletter;

import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.KnownDestinations;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.sink.PublishProtocol;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.send.SendEngine;
import io.github.flink.gcp.connector.transport.send.SendListener;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.io.IOException;
import java.io.InterruptedIOException;

/** Publishes through an engine that the task thread owns. */
final class LetterSender implements SendListener<TopicDestination> {
    private static final int FIELD = PublishRequest.MESSAGES_FIELD_NUMBER;

    private final TopicDestination topic;
    private final Connection connection;
    private final PublishProtocol protocol;
    private final SendEngine<TopicDestination> engine;

    LetterSender(
            Settings settings,
            TopicDestination topic,
            KnownDestinations knownTopics,
            Runnable wakeOwner)
            throws IOException {
        this.topic = topic;
        this.connection = PubSubResource.connect(settings);
        this.protocol = new PublishProtocol(connection, settings, knownTopics);
        this.engine =
                new SendEngine<>(
                        protocol, SinkOptions.limits(settings), this, connection, wakeOwner);
    }

    void send(PubsubMessage letter) throws IOException {
        byte[] bytes = letter.toByteArray();
        try {
            engine.claim(topic, null, WireBuffer.sizeOfDelimited(FIELD, bytes.length))
                    .writeBytes(FIELD, bytes);
        } catch (InterruptedException e) {
            throw interrupted();
        }
        engine.commit();
    }

    void poll() throws IOException {
        engine.poll();
    }

    void flush() throws IOException {
        try {
            engine.flush();
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    private static IOException interrupted() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("The task was interrupted.");
    }

    @Override
    public void rejected(
            TopicDestination destination, byte[] letter, long sequenceNumber, Outcome outcome)
            throws IOException {
        throw new IOException(
                "Pub/Sub refused it; a dead-letter topic must have no schema. Status: "
                        + outcome
                        + ".");
    }

    void close() {
        engine.close();
        protocol.close();
        connection.close();
    }
}
