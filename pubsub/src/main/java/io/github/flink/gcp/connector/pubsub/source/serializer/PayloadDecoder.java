package io.github.flink.gcp.connector.pubsub.source.serializer;

import io.github.flink.gcp.connector.base.format.WholePayloadSchema;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import java.io.IOException;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.util.Collector;

/** Gives a message's data to a Flink schema. */
final class PayloadDecoder<T> implements MessageDecoder<T> {
    private static final long serialVersionUID = 1L;

    private final WholePayloadSchema<T> schema;

    PayloadDecoder(DeserializationSchema<T> schema) {
        this.schema = new WholePayloadSchema<>(schema);
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) throws Exception {
        schema.open(context);
    }

    @Override
    public void decode(
            IncomingMessage message, SubscriptionDestination subscription, Collector<T> out)
            throws IOException {
        schema.deserialize(message.data(), out);
    }

    @Override
    public TypeInformation<T> getProducedType() {
        return schema.getProducedType();
    }
}
