package io.github.flink.gcp.connector.base.lineage;

import com.google.common.collect.ImmutableList;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.streaming.api.lineage.LineageDatasetFacet;

/**
 * The lineage facet {@code gcp}: the resources behind a dataset. In SQL it is the only place that
 * names them, since the planner calls the dataset after its table.
 */
@PublicEvolving
public final class PhysicalResourceFacet implements LineageDatasetFacet {
    private final List<ResourceIdentifier> resources;

    PhysicalResourceFacet(List<ResourceIdentifier> resources) {
        this.resources =
                ImmutableList.sortedCopyOf(
                        Comparator.comparing(ResourceIdentifier::toString), resources);
    }

    /** Returns the resources, sorted. */
    public List<ResourceIdentifier> resources() {
        return resources;
    }

    @Override
    public String name() {
        return "gcp";
    }
}
