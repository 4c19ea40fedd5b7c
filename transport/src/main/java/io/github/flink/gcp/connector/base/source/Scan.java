package io.github.flink.gcp.connector.base.source;

import io.github.flink.gcp.connector.base.lineage.ResourceIdentifier;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.Connection;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * What a service supplies for a bounded read: its splits, and how each is read.
 *
 * @param <T> the record type
 * @param <S> the split, which includes a position in it
 */
@Internal
public interface Scan<T, S extends SourceSplit> extends Serializable {
    Settings settings();

    Connection connect() throws IOException;

    /** Called in each reader, before it reads. */
    default void open(DeserializationSchema.InitializationContext context) throws Exception {}

    /** Divides the work, once per job. It may block. */
    List<S> plan(Connection connection) throws IOException;

    SplitCall<T, S, ?, ?> read(S split);

    SimpleVersionedSerializer<S> splitSerializer();

    List<ResourceIdentifier> resources();

    /** Returns after how many records a reader may stop. */
    long limit();
}
