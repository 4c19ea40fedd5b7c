package io.github.flink.gcp.connector.pubsub.table;

import io.github.flink.gcp.connector.base.table.MetadataColumn;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.DataType;
import org.jspecify.annotations.Nullable;

/** What a table can read of a message, besides its data. */
@Internal
public enum ReadableMetadata implements MetadataColumn {
    MESSAGE_ID(DataTypes.STRING().notNull(), "The id, which a redelivery keeps."),
    PUBLISH_TIME(DataTypes.TIMESTAMP_LTZ(3).notNull(), "When Pub/Sub accepted the message."),
    EVENT_TIME(
            DataTypes.TIMESTAMP_LTZ(3).notNull(),
            "The time in 'scan.timestamp-attribute', or else the publish time."),
    ATTRIBUTES(
            DataTypes.MAP(DataTypes.STRING(), DataTypes.STRING()).notNull(),
            "The attributes, possibly none."),
    ORDERING_KEY(DataTypes.STRING(), "The ordering key, or null."),
    SUBSCRIPTION(DataTypes.STRING().notNull(), "The subscription's full name.");

    @SuppressWarnings("ImmutableEnumChecker")
    private final DataType type;

    private final String description;

    ReadableMetadata(DataType type, String description) {
        this.type = type;
        this.description = description;
    }

    @Override
    public DataType type() {
        return type;
    }

    @Override
    public String description() {
        return description;
    }

    @Nullable Object read(IncomingMessage message, SubscriptionDestination subscription) {
        return switch (this) {
            case MESSAGE_ID -> StringData.fromString(message.messageId());
            case PUBLISH_TIME -> TimestampData.fromEpochMillis(message.publishMillis());
            case EVENT_TIME -> TimestampData.fromEpochMillis(message.eventMillis());
            case ATTRIBUTES -> {
                Map<StringData, StringData> attributes = new HashMap<>();
                message.forEachAttribute((key, value) ->
                        attributes.put(StringData.fromString(key), StringData.fromString(value)));
                yield new GenericMapData(attributes);
            }
            case ORDERING_KEY -> {
                String key = message.orderingKey();
                yield key.isEmpty() ? null : StringData.fromString(key);
            }
            default -> StringData.fromString(subscription.toString());
        };
    }
}
