package io.github.flink.gcp.connector.pubsub.source.enumerator;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.time.Duration;
import org.apache.flink.annotation.Internal;

/**
 * A seek to a time, during which Pub/Sub may still deliver earlier messages. Those are skipped, but
 * only until {@code settledMillis}, so that an operator's later seek can replay them.
 */
@Internal
public record SettlingSeek(long targetMillis, long settledMillis) {
    public static final SettlingSeek NONE = new SettlingSeek(0, 0);

    /** Pub/Sub documents a minute. The rest is for the clocks of the cluster. */
    private static final Duration SETTLING_TIME = Duration.ofMinutes(5);

    static SettlingSeek start(long targetMillis, long nowMillis) {
        return new SettlingSeek(targetMillis, nowMillis + SETTLING_TIME.toMillis());
    }

    public boolean excludes(long publishMillis, long receivedMillis) {
        return publishMillis < targetMillis && receivedMillis < settledMillis;
    }

    void write(DataOutput out) throws IOException {
        out.writeLong(targetMillis);
        out.writeLong(settledMillis);
    }

    static SettlingSeek read(DataInput in) throws IOException {
        return new SettlingSeek(in.readLong(), in.readLong());
    }
}
