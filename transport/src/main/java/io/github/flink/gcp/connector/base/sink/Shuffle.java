package io.github.flink.gcp.connector.base.sink;

import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.datastream.DataStream;

/** Brings the records of each key to one subtask of a sink. */
@Internal
public final class Shuffle {
    private Shuffle() {}

    /**
     * The result is no keyed stream, since batch mode would sort that and lose the order within a
     * key.
     */
    public static <T> DataStream<T> byKey(DataStream<T> records, KeySelector<T, String> key) {
        return new DataStream<>(
                records.getExecutionEnvironment(),
                records.keyBy(key, Types.STRING).getTransformation());
    }
}
