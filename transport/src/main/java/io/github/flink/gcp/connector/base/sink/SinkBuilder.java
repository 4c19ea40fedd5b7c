package io.github.flink.gcp.connector.base.sink;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.base.options.ConnectorBuilder;
import io.github.flink.gcp.connector.base.options.Option;
import java.time.Duration;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.configuration.MemorySize;
import org.jspecify.annotations.Nullable;

/**
 * The settings that every sink's builder has. The defaults need no tuning.
 *
 * @param <T> the record type
 * @param <D> the destination type
 * @param <B> the builder itself
 */
@PublicEvolving
public abstract class SinkBuilder<T, D, B extends SinkBuilder<T, D, B>>
        extends ConnectorBuilder<B> {
    private @Nullable DestinationResolver<? super T, D> resolver;

    protected SinkBuilder() {}

    /** Chooses a destination for each record, instead of a fixed one. */
    @SuppressWarnings("unchecked")
    public B destinationResolver(DestinationResolver<? super T, D> resolver) {
        this.resolver = requireNonNull(resolver, "destinationResolver");
        return (B) this;
    }

    /** Returns the resolver, or null if the option for a fixed destination is set instead. */
    @Internal
    protected final @Nullable DestinationResolver<? super T, D> resolverInsteadOf(Option<?> fixed) {
        checkArgument(
                settings().has(fixed) != (resolver != null),
                "Exactly one of %s(...) and destinationResolver(...) is required.",
                fixed.method());
        return resolver;
    }

    /** Fails the job after more bad records in a row than this: 100 by default, -1 for no limit. */
    public B maxConsecutiveRejections(int records) {
        return set(SinkOptions.MAX_CONSECUTIVE_REJECTIONS, records);
    }

    /**
     * Sets the heap per subtask for records that are not yet accepted. By default the subtasks in a
     * JVM share a fifth of the heap, with at most 64 MiB each.
     */
    public B maxInFlightBytes(long bytes) {
        return set(SinkOptions.MAX_BYTES, new MemorySize(Math.max(0, bytes)));
    }

    /** Sets how long a record is retried before the job fails: 7 minutes by default. */
    public B stallTimeout(Duration timeout) {
        return set(SinkOptions.STALL_TIMEOUT, timeout);
    }
}
