package io.github.flink.gcp.connector.pubsub.source;

import io.github.flink.gcp.connector.base.lineage.Lineage;
import io.github.flink.gcp.connector.base.lineage.ResourceIdentifier;
import io.github.flink.gcp.connector.base.source.SchemaContext;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.source.enumerator.EnumeratorState;
import io.github.flink.gcp.connector.pubsub.source.enumerator.PubSubEnumerator;
import io.github.flink.gcp.connector.pubsub.source.enumerator.SubscriptionSplit;
import io.github.flink.gcp.connector.pubsub.source.reader.PubSubReader;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.Public;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.apache.flink.streaming.api.lineage.LineageVertexProvider;

/**
 * Reads Pub/Sub subscriptions, at least once: a message is acknowledged when a checkpoint that
 * covers it completes, so the job needs checkpointing. A record's timestamp is its publish time,
 * unless an attribute gives it.
 *
 * @param <T> the record type
 */
@Public
public class PubSubSource<T>
        implements Source<T, SubscriptionSplit, EnumeratorState>,
                ResultTypeQueryable<T>,
                LineageVertexProvider {
    private static final long serialVersionUID = 1L;

    final SourceDefinition definition;
    final PubSubDeserializationSchema<T> deserializer;

    /** Use {@link #builder()}. */
    @Internal
    public PubSubSource(SourceDefinition definition, PubSubDeserializationSchema<T> deserializer) {
        this.definition = definition;
        this.deserializer = deserializer;
    }

    /** Returns a builder, which needs a subscription and a deserializer. */
    public static <T> PubSubSourceBuilder<T> builder() {
        return new PubSubSourceBuilder<>();
    }

    @Override
    public final Boundedness getBoundedness() {
        return Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public final TypeInformation<T> getProducedType() {
        return deserializer.getProducedType();
    }

    @Override
    public final SourceReader<T, SubscriptionSplit> createReader(SourceReaderContext context)
            throws Exception {
        deserializer.open(new SchemaContext(context));
        return new PubSubReader<>(definition, deserializer, context, definition.connect());
    }

    @Override
    public final SplitEnumerator<SubscriptionSplit, EnumeratorState> createEnumerator(
            SplitEnumeratorContext<SubscriptionSplit> context) {
        return new PubSubEnumerator(definition, context, null);
    }

    @Override
    public final SplitEnumerator<SubscriptionSplit, EnumeratorState> restoreEnumerator(
            SplitEnumeratorContext<SubscriptionSplit> context, EnumeratorState state) {
        return new PubSubEnumerator(definition, context, state);
    }

    @Override
    public final SimpleVersionedSerializer<SubscriptionSplit> getSplitSerializer() {
        return new SubscriptionSplit.Serializer();
    }

    @Override
    public final SimpleVersionedSerializer<EnumeratorState> getEnumeratorCheckpointSerializer() {
        return new EnumeratorState.Serializer();
    }

    @Override
    public LineageVertex getLineageVertex() {
        return Lineage.ofSource(getBoundedness(), Lineage.each(resources()));
    }

    @Internal
    protected final List<ResourceIdentifier> resources() {
        return definition.subscriptions.stream().map(PubSubResource::toIdentifier).toList();
    }
}
