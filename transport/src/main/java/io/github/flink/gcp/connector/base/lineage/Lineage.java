package io.github.flink.gcp.connector.base.lineage;

import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.apache.flink.streaming.api.lineage.LineageDatasetFacet;
import org.apache.flink.streaming.api.lineage.SourceLineageVertex;

/**
 * Builds lineage vertices from configuration alone. Flink's own implementations are not in 1.20.
 */
@Internal
public final class Lineage {
    private Lineage() {}

    /** Returns one dataset per resource. */
    public static List<LineageDataset> each(List<ResourceIdentifier> resources) {
        return resources.stream().map(one -> dataset(List.of(one))).toList();
    }

    /** Returns one dataset for them all: given several, the SQL planner would drop the facet. */
    public static List<LineageDataset> merged(List<ResourceIdentifier> resources) {
        return List.of(dataset(resources));
    }

    public static SourceLineageVertex ofSource(
            Boundedness boundedness, List<LineageDataset> datasets) {
        return new SourceLineageVertex() {
            @Override
            public Boundedness boundedness() {
                return boundedness;
            }

            @Override
            public List<LineageDataset> datasets() {
                return datasets;
            }
        };
    }

    private static LineageDataset dataset(List<ResourceIdentifier> resources) {
        PhysicalResourceFacet facet = new PhysicalResourceFacet(resources);
        ResourceIdentifier first = facet.resources().get(0);
        return new LineageDataset() {
            @Override
            public String name() {
                return first.name();
            }

            @Override
            public String namespace() {
                return first.namespace();
            }

            @Override
            public Map<String, LineageDatasetFacet> facets() {
                return Map.of(facet.name(), facet);
            }
        };
    }
}
