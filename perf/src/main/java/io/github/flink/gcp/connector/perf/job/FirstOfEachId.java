package io.github.flink.gcp.connector.perf.job;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.time.Duration;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** The baseline for de-duplication: keyed state with a time to live. */
final class FirstOfEachId extends KeyedProcessFunction<String, Tuple2<String, String>, String> {
    private static final long serialVersionUID = 1L;

    /** Short for both contenders, so that a run reaches its steady state. */
    static final Duration WINDOW = Duration.ofSeconds(2);

    private transient @Nullable ValueState<Boolean> seen;

    @Override
    public void open(OpenContext context) {
        ValueStateDescriptor<Boolean> state = new ValueStateDescriptor<>("seen", Types.BOOLEAN);
        state.enableTimeToLive(StateTtlConfig.newBuilder(WINDOW).build());
        seen = getRuntimeContext().getState(state);
    }

    @Override
    public void processElement(
            Tuple2<String, String> record, Context context, Collector<String> out)
            throws IOException {
        if (requireNonNull(seen).value() == null) {
            seen.update(true);
            out.collect(record.f1);
        }
    }
}
