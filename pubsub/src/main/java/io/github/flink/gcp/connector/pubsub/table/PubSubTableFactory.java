package io.github.flink.gcp.connector.pubsub.table;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.table.TableFactory;
import io.github.flink.gcp.connector.base.table.TableOptions;
import io.github.flink.gcp.connector.pubsub.AttributeOption;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSinkOptions;
import io.github.flink.gcp.connector.pubsub.source.OrderingMode;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.deduplication.DeduplicationOptions;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.WatermarkSpec;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.factories.SerializationFormatFactory;
import org.apache.flink.types.RowKind;

/** The SQL connector {@code pubsub}. */
@Internal
public final class PubSubTableFactory extends TableFactory implements DynamicTableSourceFactory {
    public PubSubTableFactory() {
        super(
                PubSubResource.SERVICE,
                Iterables.concat(PubSubSinkOptions.ALL, PubSubSourceOptions.ALL),
                Set.of(),
                List.of());
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of(FactoryUtil.FORMAT);
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        return createUnlessSecretIsExposed(context, this::createSource);
    }

    private DynamicTableSource createSource(Context context) {
        FactoryUtil.TableFactoryHelper helper = TableOptions.helper(this, context);
        DecodingFormat<DeserializationSchema<RowData>> format =
                helper.discoverDecodingFormat(
                        DeserializationFormatFactory.class, FactoryUtil.FORMAT);
        helper.validate();
        return plan(
                helper,
                settings -> {
                    if (!format.getChangelogMode().containsOnly(RowKind.INSERT)
                            && !settings.require(PubSubSourceOptions.PREVIEW)) {
                        applyChangelogDefaults(settings);
                    }
                    checkArgument(
                            settings.require(PubSubSourceOptions.ORDERING_MODE)
                                            != OrderingMode.PER_KEY_PARALLEL
                                    || !context.getConfiguration()
                                            .get(CheckpointingOptions.ENABLE_UNALIGNED),
                            "%s = 'per-key-parallel' needs aligned checkpoints. Use 'per-key' with unaligned ones.",
                            settings.nameOf(PubSubSourceOptions.ORDERING_MODE));
                    checkSourceWatermark(context.getCatalogTable().getResolvedSchema());
                    PubSubTableSource source =
                            new PubSubTableSource(
                                    settings, format, context.getPhysicalRowDataType());
                    var unusedDefinition = source.define();
                    var unusedChoice = DeduplicationOptions.areOn(settings);
                    return source;
                });
    }

    /** A change that is reordered or applied twice leaves a wrong table. */
    private static void applyChangelogDefaults(Settings settings) {
        if (!settings.has(PubSubSourceOptions.ORDERING_MODE)) {
            settings.set(PubSubSourceOptions.ORDERING_MODE, OrderingMode.PER_KEY);
        }
        checkArgument(
                settings.require(PubSubSourceOptions.ORDERING_MODE) != OrderingMode.NONE,
                "%s cannot be none with a changelog format, whose changes must be applied in order. Remove the option, and read a subscription with message ordering.",
                settings.nameOf(PubSubSourceOptions.ORDERING_MODE));
        if (!settings.has(DeduplicationOptions.ENABLED)) {
            settings.set(DeduplicationOptions.ENABLED, true);
        }
        if (!settings.has(DeduplicationOptions.ID_ATTRIBUTE)) {
            settings.set(DeduplicationOptions.ID_ATTRIBUTE, AttributeOption.CHANGE_ID);
        }
        settings.set(PubSubSourceOptions.CHANGELOG, true);
    }

    /** On another column, the watermark would follow times that the windows do not use. */
    private static void checkSourceWatermark(ResolvedSchema schema) {
        for (WatermarkSpec watermark : schema.getWatermarkSpecs()) {
            Column column = schema.getColumn(watermark.getRowtimeAttribute()).orElseThrow();
            String key =
                    column instanceof Column.MetadataColumn metadataColumn
                            ? metadataColumn.getMetadataKey().orElse(column.getName())
                            : "";
            checkArgument(
                    key.equals("event-time")
                            || key.equals("publish-time")
                            || !Ascii.toUpperCase(
                                            watermark.getWatermarkExpression().asSummaryString())
                                    .contains("SOURCE_WATERMARK"),
                    "SOURCE_WATERMARK() follows the metadata 'event-time', but '%s' is not that. Declare it as TIMESTAMP_LTZ(3) METADATA FROM 'event-time', or give the watermark an expression of your own.",
                    column.getName());
        }
    }

    @Override
    protected DynamicTableSink createSink(Context context) {
        FactoryUtil.TableFactoryHelper helper = TableOptions.helper(this, context);
        EncodingFormat<SerializationSchema<RowData>> format =
                helper.discoverEncodingFormat(SerializationFormatFactory.class, FactoryUtil.FORMAT);
        helper.validate();
        return plan(helper, settings -> new PubSubTableSink(settings, context, format));
    }
}
