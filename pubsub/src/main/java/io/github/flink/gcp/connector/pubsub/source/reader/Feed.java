package io.github.flink.gcp.connector.pubsub.source.reader;

import io.github.flink.gcp.connector.pubsub.source.enumerator.AssignedSubscription;
import io.github.flink.gcp.connector.pubsub.source.enumerator.SettlingSeek;
import org.jspecify.annotations.Nullable;

/** One subscription as the task thread sees it. */
final class Feed {
    /** The position among the reader's subscriptions. */
    final int index;

    final String splitId;
    final SettlingSeek seek;
    final Puller puller;

    /** The response that is being emitted. */
    @Nullable Delivery delivery;

    Feed(int index, AssignedSubscription split, Puller puller) {
        this.seek = split.seek();
        this.index = index;
        this.splitId = split.splitId();
        this.puller = puller;
    }
}
