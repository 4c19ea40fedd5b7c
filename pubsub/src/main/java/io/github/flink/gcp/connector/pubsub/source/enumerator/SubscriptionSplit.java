package io.github.flink.gcp.connector.pubsub.source.enumerator;

import io.github.flink.gcp.connector.base.StateSerializer;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** What the enumerator assigns to a reader, or what a reader stores in a checkpoint. */
@Internal
public sealed interface SubscriptionSplit extends SourceSplit
        permits AssignedSubscription, ReaderState {
    /**
     * Version 1 is a subscription's name, restored flag and redelivery time in seconds. Version 2
     * starts with whether it is a {@link ReaderState}, and adds to a subscription its dead-letter
     * flag and start position.
     */
    @Internal
    final class Serializer extends StateSerializer<SubscriptionSplit> {
        public Serializer() {
            super("a Pub/Sub split", 2);
        }

        @Override
        protected void write(SubscriptionSplit split, DataOutputSerializer out) throws IOException {
            out.writeBoolean(split instanceof ReaderState);
            if (split instanceof ReaderState state) {
                out.writeLong(state.trailingRejectionCount());
                writeLongs(state.knownDestinations(), out);
                out.writeInt(state.recentRestartCount());
            } else if (split instanceof AssignedSubscription assigned) {
                out.writeUTF(assigned.splitId());
                out.writeBoolean(assigned.restored());
                out.writeInt(assigned.maxRedeliverySeconds());
                out.writeBoolean(assigned.mayHaveDeadLetterPolicy());
                assigned.seek().write(out);
            }
        }

        @Override
        protected SubscriptionSplit read(int storedVersion, DataInputDeserializer in)
                throws IOException {
            if (storedVersion > 1 && in.readBoolean()) {
                return new ReaderState(in.readLong(), readLongs(in), in.readInt());
            }
            return new AssignedSubscription(
                    SubscriptionDestination.of(in.readUTF()),
                    in.readBoolean(),
                    in.readInt(),
                    storedVersion == 1 || in.readBoolean(),
                    storedVersion == 1 ? SettlingSeek.NONE : SettlingSeek.read(in));
        }
    }
}
