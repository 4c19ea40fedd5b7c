package io.github.flink.gcp.connector.pubsub.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flink.gcp.connector.base.lineage.PhysicalResourceFacet;
import io.github.flink.gcp.connector.base.lineage.ResourceIdentifier;
import io.github.flink.gcp.connector.testing.LineageListener;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.lineage.LineageGraph;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LineageITCase extends SqlTest {
    @ParameterizedTest
    @ValueSource(strings = {"", ", WATERMARK FOR p AS p"})
    void aListenerFindsEveryResourceInTheFacet(String watermark) throws Exception {
        pubSub.createSubscription("projects/acme/subscriptions/another", TOPIC);
        TableEnvironment tables =
                LineageListener.install(jobs)
                        .tables(
                                table(
                                        "t",
                                        "x STRING, p TIMESTAMP_LTZ(3) METADATA FROM 'publish-time' VIRTUAL"
                                                + watermark,
                                        "'format' = 'raw', 'project' = 'acme', 'topic' = 'clicks', 'subscription' = 'reader;another'"));

        jobs.start(tables, "INSERT INTO t SELECT x FROM t");

        LineageGraph graph = LineageListener.next();
        assertThat(resources(graph.sinks().get(0))).containsExactly("topic:acme:clicks");
        assertThat(resources(graph.sources().get(0)))
                .containsExactly("subscription:acme:another", "subscription:acme:reader");
    }

    private static Stream<String> resources(LineageVertex vertex) {
        PhysicalResourceFacet facet =
                (PhysicalResourceFacet) vertex.datasets().get(0).facets().get("gcp");
        return facet.resources().stream().map(ResourceIdentifier::name);
    }
}
