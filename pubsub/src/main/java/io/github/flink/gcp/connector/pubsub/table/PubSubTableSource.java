package io.github.flink.gcp.connector.pubsub.table;

import static java.util.Objects.requireNonNull;

import io.github.flink.gcp.connector.base.failure.DeadLetterOptions;
import io.github.flink.gcp.connector.base.lineage.Lineage;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.source.SourceOptions;
import io.github.flink.gcp.connector.base.table.MetadataColumn;
import io.github.flink.gcp.connector.base.table.SourceProviders;
import io.github.flink.gcp.connector.base.table.TableSource;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.deadletter.TableDeadLetters;
import io.github.flink.gcp.connector.pubsub.source.CreationOptions;
import io.github.flink.gcp.connector.pubsub.source.PubSubSource;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.SourceDefinition;
import io.github.flink.gcp.connector.pubsub.source.deduplication.DeduplicatedStream;
import io.github.flink.gcp.connector.pubsub.source.deduplication.DeduplicationOptions;
import io.github.flink.gcp.connector.pubsub.source.deduplication.IdentifyingDecoder;
import io.github.flink.gcp.connector.pubsub.source.serializer.MessageDecoder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.abilities.SupportsSourceWatermark;
import org.apache.flink.table.connector.source.abilities.SupportsWatermarkPushDown;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/** A table over subscriptions. Its rows are the format's columns and metadata, then ours. */
final class PubSubTableSource extends TableSource
        implements SupportsReadingMetadata, SupportsWatermarkPushDown, SupportsSourceWatermark {

    private final DecodingFormat<DeserializationSchema<RowData>> format;
    private final DataType physicalType;

    private boolean ownWatermarks;
    private List<String> formatMetadata = List.of();
    private List<ReadableMetadata> metadata = List.of();
    private @Nullable WatermarkStrategy<RowData> watermarks;

    PubSubTableSource(
            Settings settings,
            DecodingFormat<DeserializationSchema<RowData>> format,
            DataType physicalType) {
        super(PubSubResource.SERVICE, settings, physicalType);
        this.format = format;
        this.physicalType = physicalType;
    }

    @Override
    public ChangelogMode getChangelogMode() {
        return format.getChangelogMode();
    }

    @Override
    public Map<String, DataType> listReadableMetadata() {
        Map<String, DataType> ours = MetadataColumn.list(ReadableMetadata.values());
        Map<String, DataType> all = new LinkedHashMap<>(format.listReadableMetadata());
        all.keySet().removeAll(ours.keySet());
        all.putAll(ours);
        return all;
    }

    @Override
    public void applyReadableMetadata(List<String> keys, DataType producedType) {
        Set<String> ours = MetadataColumn.list(ReadableMetadata.values()).keySet();
        Map<Boolean, List<String>> byOwner =
                keys.stream().collect(Collectors.partitioningBy(ours::contains));
        this.formatMetadata = requireNonNull(byOwner.get(false));
        this.metadata =
                MetadataColumn.select(ReadableMetadata.class, requireNonNull(byOwner.get(true)));
        this.producedType = producedType;
    }

    @Override
    public void applyWatermark(WatermarkStrategy<RowData> strategy) {
        watermarks = strategy;
    }

    @Override
    public void applySourceWatermark() {
        ownWatermarks = true;
    }

    /** Throws if the options contradict each other. */
    SourceDefinition define() {
        Settings all = settings.copy();
        all.set(PubSubSourceOptions.OWN_WATERMARKS, ownWatermarks);
        return new SourceDefinition(
                all,
                CreationOptions.ofTable(all),
                DeadLetterOptions.areSet(all)
                        ? new TableDeadLetters().create(PubSubResource.SERVICE, all, null)
                        : null);
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        // Copies of this table share the format, so it hears of the metadata only now.
        if (!format.listReadableMetadata().isEmpty()) {
            format.applyReadableMetadata(formatMetadata);
        }
        SourceDefinition definition = define();
        boolean changelog = !getChangelogMode().containsOnly(RowKind.INSERT);
        RowDecoder rows =
                new RowDecoder(
                        format.createRuntimeDecoder(context, physicalType),
                        getChangelogMode(),
                        settings,
                        metadata,
                        (RowType) producedType.getLogicalType(),
                        context.createTypeInformation(producedType));
        SourceProviders.Topology topology =
                new SourceProviders.Topology(
                        PubSubResource.SERVICE,
                        settings.get(SourceOptions.PARALLELISM),
                        definition.isOrdered() && !changelog);
        if (!DeduplicationOptions.areOn(settings)) {
            return SourceProviders.of(
                    new OneDatasetSource<>(definition, rows), watermarks, topology);
        }
        return SourceProviders.of(
                new OneDatasetSource<>(
                        definition,
                        new IdentifyingDecoder<>(rows, settings, definition.isOrdered())),
                DeduplicatedStream.ofIdentified(
                        watermarks != null
                                ? watermarks
                                : WatermarkStrategy.<RowData>noWatermarks()),
                topology,
                identified -> DeduplicatedStream.withoutRepeats(identified, settings));
    }

    private static final class OneDatasetSource<T> extends PubSubSource<T> {
        private static final long serialVersionUID = 1L;

        OneDatasetSource(SourceDefinition definition, MessageDecoder<T> decoder) {
            super(definition, decoder);
        }

        @Override
        public LineageVertex getLineageVertex() {
            return Lineage.ofSource(getBoundedness(), Lineage.merged(resources()));
        }
    }
}
