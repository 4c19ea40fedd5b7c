package io.github.flink.gcp.connector.pubsub.source.serializer;

import io.github.flink.gcp.connector.base.format.AvroDecoders;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import java.io.IOException;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** Gives a user's schema the message object that it takes. */
final class ProtoDecoder<T> implements MessageDecoder<T> {
    private static final long serialVersionUID = 1L;

    private final PubSubDeserializationSchema<T> schema;
    private transient @Nullable AvroDecoders avroDecoders;

    ProtoDecoder(PubSubDeserializationSchema<T> schema) {
        this.schema = schema;
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) throws Exception {
        schema.open(context);
    }

    @Override
    public void decode(
            IncomingMessage message, SubscriptionDestination subscription, Collector<T> out)
            throws IOException {
        if (avroDecoders == null) {
            avroDecoders = AvroDecoders.find(schema);
        }
        avroDecoders.<T>decodeWhole(
                records -> schema.deserialize(message.toProto(), subscription, records), out);
    }

    @Override
    public TypeInformation<T> getProducedType() {
        return schema.getProducedType();
    }
}
