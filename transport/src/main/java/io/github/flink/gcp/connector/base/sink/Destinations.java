package io.github.flink.gcp.connector.base.sink;

import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.lineage.Lineage;
import io.github.flink.gcp.connector.base.options.Resource;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.jspecify.annotations.Nullable;

/**
 * Where a sink's records go: to the resolver's choice if it has one, and otherwise to its fixed
 * destination.
 */
@Internal
public final class Destinations<T, D extends Resource> implements Serializable {
    private static final long serialVersionUID = 1L;

    private final @Nullable D fixed;
    private final @Nullable DestinationResolver<? super T, D> resolver;

    public Destinations(@Nullable D fixed, @Nullable DestinationResolver<? super T, D> resolver) {
        this.fixed = resolver == null ? requireNonNull(fixed) : null;
        this.resolver = resolver;
    }

    /** Returns null if each record chooses. */
    public @Nullable D fixed() {
        return fixed;
    }

    /** Throws a {@link BadRecordException} if the record names none that is valid. */
    public D of(T element, SinkWriter.Context context) {
        return fixed != null
                ? fixed
                : requireNonNull(
                        requireNonNull(resolver).resolve(element, context),
                        "destinationResolver returned null");
    }

    /** As {@link #of}, with null in place of that exception. */
    public @Nullable D ifValid(T element, SinkWriter.Context context) {
        try {
            return of(element, context);
        } catch (BadRecordException invalid) {
            return null;
        }
    }

    public LineageVertex lineage() {
        List<LineageDataset> datasets =
                Lineage.each(fixed == null ? List.of() : List.of(fixed.toIdentifier()));
        return () -> datasets;
    }
}
