package io.github.flink.gcp.connector.pubsub.deadletter;

import static java.util.Objects.requireNonNull;

import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.failure.DeadLetterQueue;
import io.github.flink.gcp.connector.base.failure.FailedElement;
import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.failure.FailureHandlerContext;
import io.github.flink.gcp.connector.base.failure.HandlerContext;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.ConnectorBuilder;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.CreateDisposition;
import io.github.flink.gcp.connector.base.sink.KnownDestinations;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.pubsub.PubSubMetric;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSinkOptions;
import io.github.flink.gcp.connector.pubsub.sink.TopicCreateOptions;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import java.io.IOException;
import java.time.Duration;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Publishes bad records to a topic: give it to {@link FailureHandler#sendToDeadLetterQueue} for any
 * sink, or to the Pub/Sub source. When a checkpoint completes, Pub/Sub has accepted the dead letter
 * of every record before it. If it does not, the job fails.
 */
@PublicEvolving
public final class PubSubDeadLetterQueue implements DeadLetterQueue {
    private static final long serialVersionUID = 1L;
    private static final Duration RETENTION = Duration.ofDays(31);

    private final Settings settings;
    private final TopicDestination topic;
    private final @Nullable RowType rows;

    private transient @Nullable LetterFormat format;
    private transient @Nullable Counter sent;
    private transient @Nullable Runnable wake;
    private transient @Nullable KnownDestinations knownTopics;

    /**
     * Made for the first letter, so that a queue without any takes no connection and no share of
     * memory.
     */
    private transient @Nullable LetterSender sender;

    PubSubDeadLetterQueue(Settings settings, TopicDestination topic, @Nullable RowType rows) {
        ConnectionOptions.validate(settings);
        if (!settings.has(PubSubSinkOptions.RETENTION)) {
            settings.set(PubSubSinkOptions.RETENTION, RETENTION);
        }
        this.settings = settings;
        this.topic = topic;
        this.rows = rows;
    }

    /** Returns a builder, which needs a topic. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns where the letters go. */
    public TopicDestination getTopic() {
        return topic;
    }

    @Override
    public void open(FailureHandlerContext context) {
        format = new LetterFormat(context, rows);
        knownTopics =
                context instanceof HandlerContext subtask
                        ? subtask.getKnownDestinations()
                        : new KnownDestinations();
        wake = () -> context.execute(() -> withSender(LetterSender::poll));
        sent = PubSubMetric.DEAD_LETTERS.counter(context.getMetricGroup());
    }

    @Override
    public void handle(FailedElement failed) throws IOException {
        try {
            if (sender == null) {
                sender =
                        new LetterSender(
                                settings, topic, requireNonNull(knownTopics), requireNonNull(wake));
            }
            for (PubsubMessage part : requireNonNull(format).write(failed)) {
                sender.send(part);
            }
        } catch (IOException | RuntimeException e) {
            throw new IOException(
                    String.format(
                            "Cannot store a dead letter in %s: %s It is for %s: %s",
                            topic,
                            e.getMessage(),
                            failed.describeDestination(),
                            failed.getErrorMessage()),
                    e);
        }
        requireNonNull(sent).inc();
    }

    @Override
    public void flush() throws IOException {
        withSender(LetterSender::flush);
    }

    private void withSender(ThrowingConsumer<LetterSender, IOException> step) throws IOException {
        try {
            if (sender != null) {
                step.accept(sender);
            }
        } catch (IOException e) {
            throw new IOException(
                    "Cannot store a dead letter in " + topic + ": " + e.getMessage(), e);
        }
    }

    @Override
    public void close() {
        if (sender != null) {
            sender.close();
            sender = null;
        }
    }

    /** Builds a {@link PubSubDeadLetterQueue}. It has connection settings of its own. */
    @PublicEvolving
    public static final class Builder extends ConnectorBuilder<Builder> {
        private TopicCreateOptions createOptions = TopicCreateOptions.builder().build();

        private Builder() {}

        /** Sets where the letters go. Required. */
        public Builder topic(TopicDestination topic) {
            return set(PubSubSinkOptions.TOPIC, topic.toString());
        }

        /** Sets whether a missing topic is created, as it is by default. */
        public Builder createDisposition(CreateDisposition disposition) {
            return set(SinkOptions.CREATE_DISPOSITION, disposition);
        }

        /**
         * Sets the settings of a created topic. Unless they say otherwise, it retains letters for
         * 31 days.
         */
        public Builder topicCreateOptions(TopicCreateOptions options) {
            this.createOptions = requireNonNull(options, "topicCreateOptions");
            return this;
        }

        /** Sets how long a letter is retried before the job fails: 7 minutes by default. */
        public Builder stallTimeout(Duration timeout) {
            return set(SinkOptions.STALL_TIMEOUT, timeout);
        }

        /**
         * Returns the queue.
         *
         * @throws IllegalArgumentException if a setting is missing or contradicts another
         */
        public PubSubDeadLetterQueue build() {
            Settings settings = settings().with(createOptions.settings());
            PubSubSinkOptions.validate(settings);
            return new PubSubDeadLetterQueue(
                    settings, TopicDestination.of(settings.require(PubSubSinkOptions.TOPIC)), null);
        }
    }
}
