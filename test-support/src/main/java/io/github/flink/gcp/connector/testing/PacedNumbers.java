package io.github.flink.gcp.connector.testing;

import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimitedSourceReader;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * The numbers from 0, a tenth of them per checkpoint, so that a bounded job lives through several.
 */
public final class PacedNumbers extends NumberSequenceSource {
    private static final long serialVersionUID = 1L;

    private PacedNumbers(int count) {
        super(0, count - 1);
    }

    /** Returns them from one subtask, through {@link Trouble}. */
    public static DataStream<Long> stream(StreamExecutionEnvironment env, int count) {
        return env.fromSource(
                        new PacedNumbers(count),
                        WatermarkStrategy.noWatermarks(),
                        "numbers",
                        Types.LONG)
                .uid("numbers")
                .setParallelism(1)
                .map(new Trouble<>(), Types.LONG)
                .uid("trouble")
                .setParallelism(1);
    }

    @Override
    public SourceReader<Long, NumberSequenceSplit> createReader(SourceReaderContext context) {
        return new RateLimitedSourceReader<>(
                super.createReader(context),
                RateLimiterStrategy.perCheckpoint((int) (getTo() + 1) / 10)
                        .createRateLimiter(context.currentParallelism()));
    }
}
