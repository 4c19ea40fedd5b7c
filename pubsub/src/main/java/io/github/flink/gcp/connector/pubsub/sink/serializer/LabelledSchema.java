package io.github.flink.gcp.connector.pubsub.sink.serializer;

import java.io.IOException;
import java.util.Map;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

/** Another schema's message with attributes or an ordering key laid over it. */
final class LabelledSchema<T> extends MessageSchema<T> {
    private static final long serialVersionUID = 1L;

    private final MessageSchema<T> inner;
    private final @Nullable AttributesExtractor<? super T> attributes;
    private final @Nullable OrderingKeyExtractor<? super T> orderingKey;

    LabelledSchema(
            PubSubSerializationSchema<T> inner,
            @Nullable AttributesExtractor<? super T> attributes,
            @Nullable OrderingKeyExtractor<? super T> orderingKey) {
        this.inner = MessageSchema.of(inner);
        this.attributes = attributes;
        this.orderingKey = orderingKey;
    }

    @Override
    public void open(SerializationSchema.InitializationContext context) throws Exception {
        inner.open(context);
    }

    @Override
    public boolean fill(T element, OutgoingMessage message) throws IOException {
        if (!inner.fill(element, message)) {
            return false;
        }
        Map<String, String> more =
                attributes == null ? null : attributes.extractAttributes(element);
        if (more != null) {
            message.addAttributes(more);
        }
        if (orderingKey != null) {
            message.setOrderingKey(orderingKey.extractOrderingKey(element));
        }
        return true;
    }
}
