package io.github.flink.gcp.connector.base.table;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.data.RowData;

/**
 * Adds a sink that shuffles its input, at a parallelism that the planner is not told. The planner
 * would run its timestamp operator at that parallelism, and so distribute the rows of a key
 * round-robin before the shuffle.
 */
record ShuffledSinkProvider(Sink<RowData> sink, int sinkParallelism)
        implements DataStreamSinkProvider {
    @Override
    public DataStreamSink<?> consumeDataStream(ProviderContext provider, DataStream<RowData> rows) {
        // Operator ids depend on chaining, so this operator starts a chain as it does with any
        // other provider. Otherwise a savepoint could not be restored across the two.
        if (rows.getTransformation() instanceof OneInputTransformation<?, ?> operator
                && operator.getName().startsWith("StreamRecordTimestampInserter")
                && operator.getParallelism() != sinkParallelism) {
            operator.setChainingStrategy(ChainingStrategy.HEAD);
        }
        DataStreamSink<RowData> writer = rows.sinkTo(sink).setParallelism(sinkParallelism);
        provider.generateUid("sink").ifPresent(writer::uid);
        return writer;
    }
}
