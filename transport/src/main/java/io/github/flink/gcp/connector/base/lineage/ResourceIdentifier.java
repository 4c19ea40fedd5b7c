package io.github.flink.gcp.connector.base.lineage;

import java.io.Serializable;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** One Google Cloud resource that a job reads or writes. */
@PublicEvolving
public final class ResourceIdentifier implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String kind;
    private final String namespace;
    private final String name;
    private final TreeMap<String, String> identity;

    @Internal
    public ResourceIdentifier(
            String kind, String namespace, String name, Map<String, String> identity) {
        this.kind = kind;
        this.namespace = namespace;
        this.name = name;
        this.identity = new TreeMap<>(identity);
    }

    /** Returns the kind of resource, such as {@code pubsub-topic}. */
    public String kind() {
        return kind;
    }

    /** Returns the lineage namespace, such as {@code pubsub}. */
    public String namespace() {
        return namespace;
    }

    /** Returns the name within the namespace, such as {@code topic:acme:clicks}. */
    public String name() {
        return name;
    }

    /** Returns the ids that make up the resource's name, such as project and topic. */
    public Map<String, String> identity() {
        return Collections.unmodifiableMap(identity);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ResourceIdentifier && toString().equals(other.toString());
    }

    @Override
    public int hashCode() {
        return toString().hashCode();
    }

    @Override
    public String toString() {
        return kind + " " + namespace + " " + name;
    }
}
