package io.github.flink.gcp.connector.bigtable.sink;

import static com.google.common.base.Preconditions.checkArgument;

import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import java.io.Serializable;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.annotation.PublicEvolving;

/**
 * When Bigtable may discard old cells of a family. It does so in the background, within about a
 * week.
 */
@PublicEvolving
public final class GcRule implements Serializable {
    private static final long serialVersionUID = 1L;

    final com.google.bigtable.admin.v2.GcRule proto;

    private GcRule(Consumer<com.google.bigtable.admin.v2.GcRule.Builder> definition) {
        var rule = com.google.bigtable.admin.v2.GcRule.newBuilder();
        definition.accept(rule);
        this.proto = rule.build();
    }

    /** Keeps every cell. */
    public static GcRule never() {
        return new GcRule(rule -> {});
    }

    /** Discards all but the newest versions of each column. */
    public static GcRule maxVersions(int versions) {
        checkArgument(versions > 0, "maxVersions must be positive, but is %s", versions);
        return new GcRule(rule -> rule.setMaxNumVersions(versions));
    }

    /** Discards cells whose timestamp is older than this. */
    public static GcRule maxAge(Duration age) {
        checkArgument(age.toMillis() > 0, "maxAge must be at least 1 ms, but is %s", age);
        return new GcRule(rule -> rule.setMaxAge(ProtoTimes.toProto(age)));
    }

    /** Discards what any of the rules does. */
    public static GcRule union(GcRule... rules) {
        return new GcRule(rule -> rule.getUnionBuilder().addAllRules(protos(rules)));
    }

    /** Discards only what all the rules do. */
    public static GcRule intersection(GcRule... rules) {
        return new GcRule(rule -> rule.getIntersectionBuilder().addAllRules(protos(rules)));
    }

    private static List<com.google.bigtable.admin.v2.GcRule> protos(GcRule... rules) {
        checkArgument(rules.length > 0, "A union or intersection needs at least one rule");
        return Arrays.stream(rules).map(rule -> rule.proto).toList();
    }
}
