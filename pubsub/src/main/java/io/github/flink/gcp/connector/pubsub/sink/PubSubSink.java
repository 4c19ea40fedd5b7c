package io.github.flink.gcp.connector.pubsub.sink;

import static com.google.common.base.Preconditions.checkArgument;

import io.github.flink.gcp.connector.base.failure.FailureHandler;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.DestinationResolver;
import io.github.flink.gcp.connector.base.sink.Destinations;
import io.github.flink.gcp.connector.base.sink.Serializers;
import io.github.flink.gcp.connector.base.sink.WriterSetup;
import io.github.flink.gcp.connector.base.sink.WriterState;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.deadletter.PubSubDeadLetterQueue;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.Public;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.apache.flink.streaming.api.lineage.LineageVertexProvider;
import org.jspecify.annotations.Nullable;

/**
 * Publishes records to Pub/Sub, at least once: when a checkpoint completes, Pub/Sub has accepted
 * every record before it that the serializer did not skip and the failure handler did not take.
 *
 * @param <T> the record type
 */
@Public
public class PubSubSink<T>
        implements Sink<T>, SupportsWriterState<T, WriterState>, LineageVertexProvider {
    private static final long serialVersionUID = 1L;

    final Settings settings;
    final PubSubSerializationSchema<? super T> serializer;
    final Destinations<T, TopicDestination> topics;
    final FailureHandler<? super FailedMessage> handler;

    /** Use {@link #builder()}. */
    @Internal
    public PubSubSink(
            Settings settings,
            PubSubSerializationSchema<? super T> serializer,
            @Nullable DestinationResolver<? super T, TopicDestination> resolver,
            FailureHandler<? super FailedMessage> handler) {
        PubSubSinkOptions.validate(settings);
        this.settings = settings;
        this.serializer = serializer;
        TopicDestination topic = PubSubSinkOptions.topic(settings);
        this.topics = new Destinations<>(topic, resolver);
        this.handler = handler;

        checkArgument(
                !(handler instanceof PubSubDeadLetterQueue deadLetterQueue)
                        || !deadLetterQueue.getTopic().equals(topic),
                "%s cannot be its own dead-letter topic.",
                topic);
    }

    /** Returns a builder, which needs a serializer and a topic or destination resolver. */
    public static <T> PubSubSinkBuilder<T> builder() {
        return new PubSubSinkBuilder<>();
    }

    @Override
    public final SinkWriter<T> createWriter(WriterInitContext context) throws IOException {
        return restoreWriter(context, List.of());
    }

    @Override
    public final StatefulSinkWriter<T, WriterState> restoreWriter(
            WriterInitContext context, Collection<WriterState> states) throws IOException {
        Serializers.open("Pub/Sub", serializer::open, context);
        return new PubSubWriter<>(
                this,
                WriterSetup.restore(context, settings, topics.fixed(), states),
                PubSubResource.connect(settings));
    }

    @Override
    public final SimpleVersionedSerializer<WriterState> getWriterStateSerializer() {
        return new WriterState.Serializer();
    }

    @Override
    public final LineageVertex getLineageVertex() {
        return topics.lineage();
    }
}
