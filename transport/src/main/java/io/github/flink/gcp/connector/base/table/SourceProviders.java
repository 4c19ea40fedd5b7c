package io.github.flink.gcp.connector.base.table;

import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.SourceTransformationWrapper;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Passes a source to the planner, with the watermarks that were pushed down into it. */
@Internal
public final class SourceProviders {
    private SourceProviders() {}

    /**
     * How a source is added to the job graph.
     *
     * @param connector names the operator and enters its uid
     * @param parallelism null for the job's
     * @param orderedInserts whether the rows are inserts in an order that must be kept. The planner
     *     keeps that of a changelog, by its primary key
     */
    @Internal
    public record Topology(
            String connector, @Nullable Integer parallelism, boolean orderedInserts) {
        boolean needsOwnPartitioning() {
            return orderedInserts && parallelism != null;
        }
    }

    public static ScanTableSource.ScanRuntimeProvider of(
            Source<RowData, ?, ?> source,
            @Nullable WatermarkStrategy<RowData> watermarks,
            Topology topology) {
        if (watermarks == null && !topology.needsOwnPartitioning()) {
            return SourceProvider.of(source, topology.parallelism);
        }
        return of(
                source,
                watermarks != null ? watermarks : WatermarkStrategy.noWatermarks(),
                topology,
                UnaryOperator.identity());
    }

    /** As above, with a step of the connector's own after the source. */
    public static <T> ScanTableSource.ScanRuntimeProvider of(
            Source<T, ?, ?> source,
            WatermarkStrategy<T> watermarks,
            Topology topology,
            Function<SingleOutputStreamOperator<T>, SingleOutputStreamOperator<RowData>> step) {
        return new DataStreamScanProvider() {
            @Override
            public DataStream<RowData> produceDataStream(
                    ProviderContext provider, StreamExecutionEnvironment env) {
                var stream = env.fromSource(source, watermarks, topology.connector);
                SingleOutputStreamOperator<RowData> rows = step.apply(stream);
                // Without a step these are the same operator, which gets the source's uid.
                provider.generateUid(topology.connector + "-step").ifPresent(rows::uid);
                provider.generateUid(topology.connector).ifPresent(stream::uid);
                if (topology.parallelism != null) {
                    stream.setParallelism(topology.parallelism);
                    rows.setParallelism(topology.parallelism);
                }
                // At a change of parallelism Flink distributes rows round-robin. They need not
                // hold their key, so only one subtask for all keeps the order.
                boolean rescales =
                        topology.needsOwnPartitioning()
                                && rows.getParallelism() != env.getParallelism();
                // The wrapper adds no operator. The planner would strip the lineage facet from a
                // bare source.
                return new DataStream<>(
                        env,
                        new SourceTransformationWrapper<>(
                                (rescales ? rows.global() : rows).getTransformation()));
            }

            @Override
            public boolean isBounded() {
                return source.getBoundedness() == Boundedness.BOUNDED;
            }

            @Override
            public Optional<Integer> getParallelism() {
                return topology.orderedInserts
                        ? Optional.empty()
                        : Optional.ofNullable(topology.parallelism);
            }
        };
    }
}
