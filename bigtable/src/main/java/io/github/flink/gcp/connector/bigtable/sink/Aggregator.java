package io.github.flink.gcp.connector.bigtable.sink;

import com.google.bigtable.admin.v2.Type;
import org.apache.flink.annotation.PublicEvolving;

/** How an aggregate family combines the 64-bit integers that are added to a cell. */
@PublicEvolving
public enum Aggregator {
    /** Their sum. */
    INT64_SUM,
    /** The least. */
    INT64_MIN,
    /** The greatest. */
    INT64_MAX,
    /** A HyperLogLog++ sketch of how many are distinct. */
    INT64_HLL;

    Type toType() {
        Type.Builder type = Type.newBuilder();
        Type.Aggregate.Builder aggregate = type.getAggregateTypeBuilder();
        aggregate
                .getInputTypeBuilder()
                .getInt64TypeBuilder()
                .getEncodingBuilder()
                .setBigEndianBytes(Type.Int64.Encoding.BigEndianBytes.getDefaultInstance());
        switch (this) {
            case INT64_SUM -> aggregate.setSum(Type.Aggregate.Sum.getDefaultInstance());
            case INT64_MIN -> aggregate.setMin(Type.Aggregate.Min.getDefaultInstance());
            case INT64_MAX -> aggregate.setMax(Type.Aggregate.Max.getDefaultInstance());
            default ->
                    aggregate.setHllppUniqueCount(
                            Type.Aggregate.HyperLogLogPlusPlusUniqueCount.getDefaultInstance());
        }
        return type.build();
    }
}
