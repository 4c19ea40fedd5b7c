package io.github.flink.gcp.connector.base.sink;

import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.util.function.ThrowingConsumer;

/** Opens the serializers of sinks, which share no interface. */
@Internal
public final class Serializers {
    private Serializers() {}

    public static void open(
            String service,
            ThrowingConsumer<SerializationSchema.InitializationContext, Exception> open,
            WriterInitContext writer)
            throws IOException {
        try {
            open.accept(writer.asSerializationSchemaInitializationContext());
        } catch (Exception e) {
            throw new IOException("Cannot open the serializer of the " + service + " sink", e);
        }
    }
}
