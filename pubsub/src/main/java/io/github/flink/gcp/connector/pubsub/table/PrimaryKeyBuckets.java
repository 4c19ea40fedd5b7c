package io.github.flink.gcp.connector.pubsub.table;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import io.github.flink.gcp.connector.pubsub.sink.serializer.PubSubSerializationSchema;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Derives a row's ordering key from its primary key. Keys share buckets, since a Publish request
 * carries one ordering key. A row must keep its bucket across releases, so the hash may not change.
 */
final class PrimaryKeyBuckets implements PubSubSerializationSchema.OrderingKeyExtractor<RowData> {
    private static final long serialVersionUID = 1L;
    private static final HashFunction HASH = Hashing.murmur3_32_fixed();

    private final RowData.FieldGetter[] keyGetters;
    private final String[] orderingKeys;

    PrimaryKeyBuckets(RowType type, List<String> primaryKey, int bucketCount) {
        this.keyGetters = createKeyGetters(type, primaryKey);
        this.orderingKeys =
                IntStream.range(0, bucketCount).mapToObj(Integer::toString).toArray(String[]::new);
    }

    static RowData.FieldGetter[] createKeyGetters(RowType type, List<String> primaryKey) {
        RowData.FieldGetter[] getters = new RowData.FieldGetter[primaryKey.size()];
        for (int i = 0; i < getters.length; i++) {
            int index = type.getFieldIndex(primaryKey.get(i));
            // Equal composite values differ in their representation.
            checkArgument(
                    type.getTypeAt(index).is(LogicalTypeFamily.PREDEFINED),
                    "The primary key's column '%s' must have an atomic type. Declare its fields as columns.",
                    primaryKey.get(i));
            getters[i] = RowData.createFieldGetter(type.getTypeAt(index).copy(true), index);
        }
        return getters;
    }

    @Override
    public String extractOrderingKey(RowData row) {
        long hash = 0;
        for (RowData.FieldGetter getter : keyGetters) {
            hash = 31 * hash + computeHash(getter.getFieldOrNull(row));
        }
        return orderingKeys[Math.floorMod(HASH.hashLong(hash).asInt(), orderingKeys.length)];
    }

    private static long computeHash(@Nullable Object value) {
        if (value instanceof StringData string) {
            return HASH.hashBytes(string.toBytes()).asInt();
        } else if (value instanceof Number number) {
            return number.longValue();
        } else if (value instanceof byte[] bytes) {
            return HASH.hashBytes(bytes).asInt();
        } else if (value instanceof DecimalData decimal) {
            return decimal.toBigDecimal().unscaledValue().longValue();
        } else if (value instanceof TimestampData timestamp) {
            return timestamp.getMillisecond();
        }
        return Boolean.TRUE.equals(value) ? 1 : 0;
    }
}
