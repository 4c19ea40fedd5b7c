package io.github.flink.gcp.connector.bigquery.source;

import io.github.flink.gcp.connector.base.StateSerializer;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** One stream of a read session, and how many of its rows have been emitted. */
@Internal
public record StreamSplit(String stream, long offset) implements SourceSplit {

    @Override
    public String splitId() {
        return stream;
    }

    static final class Serializer extends StateSerializer<StreamSplit> {
        Serializer() {
            super("a BigQuery read stream", 1);
        }

        @Override
        protected void write(StreamSplit split, DataOutputSerializer out) throws IOException {
            out.writeUTF(split.stream);
            out.writeLong(split.offset);
        }

        @Override
        protected StreamSplit read(int storedVersion, DataInputDeserializer in) throws IOException {
            return new StreamSplit(in.readUTF(), in.readLong());
        }
    }
}
