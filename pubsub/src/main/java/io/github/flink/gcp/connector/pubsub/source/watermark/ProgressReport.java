package io.github.flink.gcp.connector.pubsub.source.watermark;

import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceEvent;

/**
 * A reader's periodic report, to which the enumerator responds with a {@link ProgressUpdate}.
 *
 * @param progressBySplit the progress of the reader's streams, by split id
 * @param splitsWithLoss the splits that may have left messages leased since the previous report
 * @param emptySplits the splits whose streams have all proved empty
 * @param started whether the source's own watermark may start to follow the clock
 * @param mayBeIdle whether the reader is idle, or can go idle on the response
 * @param hasPausedSplit whether watermark alignment has paused one of the reader's splits
 * @param checkpointId the latest checkpoint that the reader has taken part in, or -1
 * @param nowMillis the reader's wall clock
 */
@Internal
public record ProgressReport(
        Map<String, DeliveryProgress> progressBySplit,
        Set<String> splitsWithLoss,
        Set<String> emptySplits,
        boolean started,
        boolean mayBeIdle,
        boolean hasPausedSplit,
        long checkpointId,
        long nowMillis)
        implements SourceEvent {}
