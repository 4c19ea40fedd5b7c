package io.github.flink.gcp.connector.base.source;

import io.github.flink.gcp.connector.base.lineage.Lineage;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.apache.flink.streaming.api.lineage.LineageVertexProvider;

/** A bounded, parallel source over any {@link Scan}. Every record is emitted exactly once. */
@Internal
public final class ScanSource<T, S extends SourceSplit>
        implements Source<T, S, ScanState<S>>, ResultTypeQueryable<T>, LineageVertexProvider {
    private static final long serialVersionUID = 1L;

    private final Scan<T, S> scan;
    private final TypeInformation<T> type;

    public ScanSource(Scan<T, S> scan, TypeInformation<T> type) {
        this.scan = scan;
        this.type = type;
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.BOUNDED;
    }

    @Override
    public SourceReader<T, S> createReader(SourceReaderContext context) throws Exception {
        scan.open(new SchemaContext(context));
        return new ScanReader<>(scan, context, scan.connect());
    }

    @Override
    public SplitEnumerator<S, ScanState<S>> createEnumerator(SplitEnumeratorContext<S> context) {
        return new ScanEnumerator<>(scan, context, null);
    }

    @Override
    public SplitEnumerator<S, ScanState<S>> restoreEnumerator(
            SplitEnumeratorContext<S> context, ScanState<S> state) {
        return new ScanEnumerator<>(scan, context, state);
    }

    @Override
    public SimpleVersionedSerializer<S> getSplitSerializer() {
        return scan.splitSerializer();
    }

    @Override
    public SimpleVersionedSerializer<ScanState<S>> getEnumeratorCheckpointSerializer() {
        return new ScanState.Serializer<>(scan.splitSerializer());
    }

    @Override
    public TypeInformation<T> getProducedType() {
        return type;
    }

    @Override
    public LineageVertex getLineageVertex() {
        return Lineage.ofSource(Boundedness.BOUNDED, Lineage.each(scan.resources()));
    }
}
