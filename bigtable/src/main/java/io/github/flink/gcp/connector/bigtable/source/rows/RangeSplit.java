package io.github.flink.gcp.connector.bigtable.source.rows;

import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.base.StateSerializer;
import io.github.flink.gcp.connector.bigtable.source.KeyRange;
import io.github.flink.gcp.connector.bigtable.source.KeyRanges;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** The keys of one tablet that are still to be emitted. */
@Internal
public record RangeSplit(int number, KeyRanges keys) implements SourceSplit {

    @Override
    public String splitId() {
        return Integer.toString(number);
    }

    static final class Serializer extends StateSerializer<RangeSplit> {
        Serializer() {
            super("a range of Bigtable rows", 1);
        }

        @Override
        protected void write(RangeSplit split, DataOutputSerializer out) throws IOException {
            out.writeInt(split.number);
            out.writeInt(split.keys.ranges().size());
            for (KeyRange range : split.keys.ranges()) {
                writeBytes(range.start().toByteArray(), out);
                writeBytes(range.end().toByteArray(), out);
            }
        }

        @Override
        protected RangeSplit read(int storedVersion, DataInputDeserializer in) throws IOException {
            int number = in.readInt();
            List<KeyRange> ranges = new ArrayList<>();
            for (int left = in.readInt(); left > 0; left--) {
                ranges.add(
                        new KeyRange(
                                ByteString.copyFrom(readBytes(in)),
                                ByteString.copyFrom(readBytes(in))));
            }
            return new RangeSplit(number, KeyRanges.of(ranges));
        }
    }
}
