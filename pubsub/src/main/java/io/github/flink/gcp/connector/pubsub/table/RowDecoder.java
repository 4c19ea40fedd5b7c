package io.github.flink.gcp.connector.pubsub.table;

import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.failure.EnvironmentErrors;
import io.github.flink.gcp.connector.base.format.WholePayloadSchema;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import io.github.flink.gcp.connector.pubsub.source.serializer.MessageDecoder;
import io.github.flink.gcp.connector.pubsub.source.serializer.UnorderedChangeException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** Decodes a message with a format, and appends the metadata columns to each of its rows. */
final class RowDecoder implements MessageDecoder<RowData> {
    private static final long serialVersionUID = 1L;

    private final WholePayloadSchema<RowData> format;
    private final boolean changelog;
    private final boolean needsOrderingKeys;
    private final ReadableMetadata[] metadata;
    private final TypeInformation<RowData> type;

    /** The format's physical and metadata columns. */
    private final int formatFieldCount;

    private final RowType producedType;
    private final int[] notNullFields;

    RowDecoder(
            DeserializationSchema<RowData> format,
            ChangelogMode changelogMode,
            Settings settings,
            List<ReadableMetadata> metadata,
            RowType producedType,
            TypeInformation<RowData> type) {
        this.format = new WholePayloadSchema<>(format);
        this.changelog = !changelogMode.containsOnly(RowKind.INSERT);
        this.needsOrderingKeys = settings.require(PubSubSourceOptions.CHANGELOG);
        this.metadata = metadata.toArray(new ReadableMetadata[0]);
        this.type = type;
        this.formatFieldCount = producedType.getFieldCount() - metadata.size();
        this.producedType = producedType;
        this.notNullFields =
                IntStream.range(0, formatFieldCount)
                        .filter(field -> !producedType.getTypeAt(field).isNullable())
                        .toArray();
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) throws Exception {
        format.open(context);
    }

    @Override
    public void decode(
            IncomingMessage message, SubscriptionDestination subscription, Collector<RowData> out)
            throws IOException {
        if (message.hasData() && metadata.length == 0 && notNullFields.length == 0 && !changelog) {
            format.deserialize(message.data(), out);
            return;
        }
        RowCollector rows = new RowCollector(message, subscription, out);
        if (message.hasData()) {
            format.deserialize(message.data(), rows);
        } else if (!changelog) {
            // In a changelog an empty message is a tombstone, which follows the actual delete.
            rows.collect(decodeEmptyPayload());
        }
        // Not thrown from the collector, where the format would wrap or ignore them.
        if (rows.hasChange && needsOrderingKeys && !message.hasOrderingKey()) {
            throw new UnorderedChangeException(message.messageId(), subscription);
        }
        if (rows.nullField >= 0) {
            throw new BadRecordException(
                    "it has no value for the column '"
                            + producedType.getFieldNames().get(rows.nullField)
                            + "', which is NOT NULL");
        }
    }

    /** Returns what the format reads from no bytes, as raw and protobuf do, or else NULLs. */
    private RowData decodeEmptyPayload() throws IOException {
        List<RowData> rows = new ArrayList<>();
        try {
            format.deserialize(new byte[0], new ListCollector<>(rows));
        } catch (IOException | RuntimeException e) {
            EnvironmentErrors.throwIfPresent(e, "deserialize an empty message");
        }
        RowData row = Iterables.getFirst(rows, null);
        return row != null ? row : new GenericRowData(formatFieldCount);
    }

    @Override
    public TypeInformation<RowData> getProducedType() {
        return type;
    }

    /** Appends the metadata, and records what is wrong with the rows. */
    private final class RowCollector implements Collector<RowData> {
        private final GenericRowData values = new GenericRowData(metadata.length);
        private final Collector<RowData> out;
        private @Nullable RowData lastRow;
        private @Nullable JoinedRowData lastJoined;
        private boolean hasChange;
        private int nullField = -1;

        RowCollector(
                IncomingMessage message,
                SubscriptionDestination subscription,
                Collector<RowData> out) {
            this.out = out;
            for (int i = 0; i < metadata.length; i++) {
                values.setField(i, metadata[i].read(message, subscription));
            }
        }

        @Override
        @SuppressWarnings("ReferenceEquality") // Detects a reused object.
        public void collect(@Nullable RowData row) {
            if (row == null) {
                return;
            }
            hasChange |= row.getRowKind() != RowKind.INSERT;
            // Flink would compute with invented values. A retraction may hold only the key.
            if (row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER) {
                for (int field : notNullFields) {
                    nullField = row.isNullAt(field) ? field : nullField;
                }
            }
            if (metadata.length == 0) {
                out.collect(row);
                return;
            }
            if (lastJoined == null || row != lastRow) {
                lastRow = row;
                lastJoined = new JoinedRowData(row, values);
            }
            lastJoined.setRowKind(row.getRowKind());
            out.collect(lastJoined);
        }

        @Override
        public void close() {}
    }
}
