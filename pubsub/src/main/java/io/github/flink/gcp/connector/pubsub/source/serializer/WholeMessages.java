package io.github.flink.gcp.connector.pubsub.source.serializer;

import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.types.ProtobufTypeInfo;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.util.Collector;

/** Emits each message as it is. */
final class WholeMessages implements PubSubDeserializationSchema<PubsubMessage> {
    private static final long serialVersionUID = 1L;

    @Override
    public void deserialize(
            PubsubMessage message,
            SubscriptionDestination subscription,
            Collector<PubsubMessage> out) {
        out.collect(message);
    }

    @Override
    public TypeInformation<PubsubMessage> getProducedType() {
        return ProtobufTypeInfo.forMessage(PubsubMessage.class);
    }
}
