package io.github.flink.gcp.connector.pubsub.source.deduplication;

import io.github.flink.gcp.connector.base.options.Settings;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.TimestampAssigner;
import org.apache.flink.api.common.eventtime.TimestampAssignerSupplier;
import org.apache.flink.api.common.eventtime.WatermarkAlignmentParams;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkGeneratorSupplier;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.api.java.typeutils.TupleTypeInfo;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;

/** The steps around a source with an {@link IdentifyingDecoder}. */
@Internal
public final class DeduplicatedStream {
    private DeduplicatedStream() {}

    /** Returns a strategy for the source that applies the user's to the records. */
    public static <T> WatermarkStrategy<Tuple4<Integer, Long, Long, T>> ofIdentified(
            WatermarkStrategy<T> watermarks) {
        return new OfRecords<>(watermarks);
    }

    /** Shuffles the source's records, and removes the repeats. */
    public static <T> SingleOutputStreamOperator<T> withoutRepeats(
            DataStream<Tuple4<Integer, Long, Long, T>> identified, Settings settings) {
        TypeInformation<T> type = ((TupleTypeInfo<?>) identified.getType()).getTypeAt(3);
        return identified
                .keyBy(new Bucket<>(), Types.INT)
                .transform("Deduplicate", type, new Deduplicator<>(settings));
    }

    private static final class Bucket<T>
            implements KeySelector<Tuple4<Integer, Long, Long, T>, Integer> {
        private static final long serialVersionUID = 1L;

        @Override
        public Integer getKey(Tuple4<Integer, Long, Long, T> record) {
            return RecordHeader.getBucket(record.f0);
        }
    }

    private static final class OfRecords<T>
            implements WatermarkStrategy<Tuple4<Integer, Long, Long, T>> {
        private static final long serialVersionUID = 1L;

        private final WatermarkStrategy<T> strategy;

        OfRecords(WatermarkStrategy<T> strategy) {
            this.strategy = strategy;
        }

        @Override
        public WatermarkGenerator<Tuple4<Integer, Long, Long, T>> createWatermarkGenerator(
                WatermarkGeneratorSupplier.Context context) {
            WatermarkGenerator<T> generator = strategy.createWatermarkGenerator(context);
            return new WatermarkGenerator<>() {
                @Override
                public void onEvent(
                        Tuple4<Integer, Long, Long, T> record,
                        long timestamp,
                        WatermarkOutput output) {
                    generator.onEvent(record.f3, timestamp, output);
                }

                @Override
                public void onPeriodicEmit(WatermarkOutput output) {
                    generator.onPeriodicEmit(output);
                }
            };
        }

        @Override
        public TimestampAssigner<Tuple4<Integer, Long, Long, T>> createTimestampAssigner(
                TimestampAssignerSupplier.Context context) {
            TimestampAssigner<T> assigner = strategy.createTimestampAssigner(context);
            return (record, timestamp) -> assigner.extractTimestamp(record.f3, timestamp);
        }

        @Override
        public WatermarkAlignmentParams getAlignmentParameters() {
            return strategy.getAlignmentParameters();
        }
    }
}
