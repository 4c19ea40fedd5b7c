package io.github.flink.gcp.connector.pubsub.sink.serializer;

import org.apache.flink.api.common.serialization.SerializationSchema;

/** A message whose data comes from a Flink schema. */
final class PayloadSchema<T> extends MessageSchema<T> {
    private static final long serialVersionUID = 1L;

    private final SerializationSchema<T> schema;

    PayloadSchema(SerializationSchema<T> schema) {
        this.schema = schema;
    }

    @Override
    public void open(SerializationSchema.InitializationContext context) throws Exception {
        schema.open(context);
    }

    @Override
    public boolean fill(T element, OutgoingMessage message) {
        byte[] data = schema.serialize(element);
        if (data != null) {
            message.setData(data);
        }
        return data != null;
    }
}
