package io.github.flink.gcp.connector.pubsub.source.enumerator;

import io.github.flink.gcp.connector.base.StateSerializer;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * The subscriptions that the job was reading, each with the seek of its first start, or none if it
 * had not got so far. A restored job may name others.
 */
@Internal
public record EnumeratorState(Map<SubscriptionDestination, SettlingSeek> seekBySubscription) {
    public static final EnumeratorState NOT_STARTED = new EnumeratorState(Map.of());

    /** A count, then each full name, which from version 2 is followed by its seek. */
    @Internal
    public static final class Serializer extends StateSerializer<EnumeratorState> {
        public Serializer() {
            super("the Pub/Sub source's state", 2);
        }

        @Override
        protected void write(EnumeratorState state, DataOutputSerializer out) throws IOException {
            out.writeInt(state.seekBySubscription.size());
            for (var entry : state.seekBySubscription.entrySet()) {
                out.writeUTF(entry.getKey().toString());
                entry.getValue().write(out);
            }
        }

        @Override
        protected EnumeratorState read(int storedVersion, DataInputDeserializer in)
                throws IOException {
            Map<SubscriptionDestination, SettlingSeek> seeks = new LinkedHashMap<>();
            for (int remaining = in.readInt(); remaining > 0; remaining--) {
                seeks.put(
                        SubscriptionDestination.of(in.readUTF()),
                        storedVersion == 1 ? SettlingSeek.NONE : SettlingSeek.read(in));
            }
            return new EnumeratorState(seeks);
        }
    }
}
