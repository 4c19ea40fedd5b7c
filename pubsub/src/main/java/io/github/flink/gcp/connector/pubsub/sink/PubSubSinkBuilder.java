package io.github.flink.gcp.connector.pubsub.sink;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.Compression;
import io.github.flink.gcp.connector.base.sink.CreateDisposition;
import io.github.flink.gcp.connector.base.sink.SinkBuilder;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import org.apache.flink.annotation.Public;
import org.jspecify.annotations.Nullable;

/**
 * Builds a {@link PubSubSink}.
 *
 * @param <T> the record type
 */
@Public
public final class PubSubSinkBuilder<T>
        extends SinkBuilder<T, TopicDestination, PubSubSinkBuilder<T>> {
    private @Nullable PubSubSerializationSchema<? super T> serializer;

    private FailureHandler<? super FailedMessage> handler = FailureHandler.failJob();
    private TopicCreateOptions createOptions = TopicCreateOptions.builder().build();

    PubSubSinkBuilder() {}

    /** Publishes every record to this topic. */
    public PubSubSinkBuilder<T> topic(TopicDestination topic) {
        return set(PubSubSinkOptions.TOPIC, topic.toString());
    }

    /** Sets how records become messages. Required. */
    public PubSubSinkBuilder<T> serializer(PubSubSerializationSchema<? super T> serializer) {
        this.serializer = requireNonNull(serializer, "serializer");
        return this;
    }

    /** Sets what becomes of a record that is bad by itself. By default it fails the job. */
    public PubSubSinkBuilder<T> failedMessageHandler(
            FailureHandler<? super FailedMessage> handler) {
        this.handler = requireNonNull(handler, "failedMessageHandler");
        return this;
    }

    /**
     * Gives each message a unique id in this attribute, unless it has one. Retries keep it, so a
     * reader can remove them.
     */
    public PubSubSinkBuilder<T> idAttribute(String name) {
        return set(PubSubSinkOptions.ID_ATTRIBUTE, name);
    }

    /**
     * Writes each record's timestamp, if it has one, to this attribute, unless the message has
     * that.
     */
    public PubSubSinkBuilder<T> timestampAttribute(String name) {
        return set(PubSubSinkOptions.TIMESTAMP_ATTRIBUTE, name);
    }

    /** Sets the form of that attribute: milliseconds since 1970 by default. */
    public PubSubSinkBuilder<T> timestampFormat(TimestampFormat format) {
        return set(PubSubSinkOptions.TIMESTAMP_FORMAT, format);
    }

    /**
     * Sets whether records and bytes are also counted for each topic. Those counters last as long
     * as the task.
     */
    public PubSubSinkBuilder<T> perDestinationMetrics(boolean enabled) {
        return set(PubSubSinkOptions.PER_DESTINATION_METRICS, enabled);
    }

    /** Sets how requests are compressed. By default they are not. */
    public PubSubSinkBuilder<T> compression(Compression compression) {
        return set(SinkOptions.COMPRESSION, compression);
    }

    /** Sets whether a missing topic is created, as it is by default. */
    public PubSubSinkBuilder<T> createDisposition(CreateDisposition disposition) {
        return set(SinkOptions.CREATE_DISPOSITION, disposition);
    }

    /** Sets the settings of topics that the sink creates. */
    public PubSubSinkBuilder<T> topicCreateOptions(TopicCreateOptions options) {
        this.createOptions = requireNonNull(options, "topicCreateOptions");
        return this;
    }

    /**
     * Returns the sink.
     *
     * @throws IllegalArgumentException if a setting is missing or contradicts another
     */
    public PubSubSink<T> build() {
        Settings settings = settings().with(createOptions.settings());
        checkArgument(serializer != null, "serializer(...) is required.");

        return new PubSubSink<>(
                settings, serializer, resolverInsteadOf(PubSubSinkOptions.TOPIC), handler);
    }
}
