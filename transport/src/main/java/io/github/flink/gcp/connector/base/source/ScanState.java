package io.github.flink.gcp.connector.base.source;

import io.github.flink.gcp.connector.base.StateSerializer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/** The splits that no reader has yet, or null before the scan is planned. */
@Internal
public record ScanState<S>(@Nullable List<S> unassigned) {

    static final class Serializer<S> extends StateSerializer<ScanState<S>> {
        private static final int NOT_PLANNED = -1;

        private final SimpleVersionedSerializer<S> splits;

        Serializer(SimpleVersionedSerializer<S> splits) {
            super("the unread splits of a scan", 1);
            this.splits = splits;
        }

        @Override
        protected void write(ScanState<S> state, DataOutputSerializer out) throws IOException {
            out.writeInt(state.unassigned == null ? NOT_PLANNED : state.unassigned.size());
            for (S split : Objects.requireNonNullElse(state.unassigned, List.<S>of())) {
                SimpleVersionedSerialization.writeVersionAndSerialize(splits, split, out);
            }
        }

        @Override
        protected ScanState<S> read(int storedVersion, DataInputDeserializer in)
                throws IOException {
            int count = in.readInt();
            List<S> unassigned = new ArrayList<>();
            for (int i = 0; i < count; i++) {
                int version = in.readInt();
                unassigned.add(splits.deserialize(version, readBytes(in)));
            }
            return new ScanState<>(count == NOT_PLANNED ? null : unassigned);
        }
    }
}
