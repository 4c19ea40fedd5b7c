package io.github.flink.gcp.connector.pubsub.source.enumerator;

import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * What a reader retains across restarts. It is a split, since Flink stores nothing else for a
 * reader.
 *
 * @param trailingRejectionCount the number of consecutive bad messages that its input ended with
 * @param knownDestinations the dead-letter topics that it has known to exist
 * @param recentRestartCount the restarts since it last ran for longer than redeliveries can take
 */
@Internal
public record ReaderState(
        long trailingRejectionCount, List<Long> knownDestinations, int recentRestartCount)
        implements SubscriptionSplit {
    public static final ReaderState EMPTY = new ReaderState(0, List.of(), 0);

    @Override
    public String splitId() {
        return "reader-state";
    }
}
