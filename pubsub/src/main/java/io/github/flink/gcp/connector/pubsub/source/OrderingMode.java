package io.github.flink.gcp.connector.pubsub.source;

import io.github.flink.gcp.connector.base.options.Option;
import org.apache.flink.annotation.PublicEvolving;

/** What the source promises of the order in which it emits the messages of an ordering key. */
@PublicEvolving
public enum OrderingMode {
    /** Nothing. Every subtask reads every subscription. */
    NONE,

    /** Their order. One subtask reads each subscription, through one stream of up to 10 MB/s. */
    PER_KEY,

    /**
     * Their order, with every subtask reading. It needs aligned checkpoints, and relies on Pub/Sub
     * to keep a key on one stream until its messages are acknowledged.
     */
    PER_KEY_PARALLEL;

    @Override
    public String toString() {
        return Option.spell(this);
    }
}
