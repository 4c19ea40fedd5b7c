package io.github.flink.gcp.connector.base.source;

import io.github.flink.gcp.connector.base.failure.RejectionLimit;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.send.SendLimits;
import java.time.Duration;
import org.apache.flink.annotation.Internal;

/** The options that every source takes. */
@Internal
public final class SourceOptions {
    public static final Option<Duration> STALL_TIMEOUT =
            Option.duration(
                            "scan.stall-timeout",
                            SendLimits.DEFAULT_STALL_TIMEOUT,
                            "How long calls are retried without progress before the job fails.")
                    .setBy("stallTimeout")
                    .positive();

    public static final Option<Integer> PARALLELISM =
            Option.number("scan.parallelism", "By default, that of the job.").positive();

    public static final Option<Integer> MAX_CONSECUTIVE_REJECTIONS =
            RejectionLimit.createOption("scan.max-consecutive-rejections");

    private SourceOptions() {}

    public static SendLimits limits(Settings settings) {
        return new SendLimits()
                .stallTimeout(settings.require(STALL_TIMEOUT), settings.nameOf(STALL_TIMEOUT));
    }
}
