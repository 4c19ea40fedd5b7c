package io.github.flink.gcp.connector.base.options;

import com.google.common.collect.Lists;
import io.github.flink.gcp.connector.base.lineage.ResourceIdentifier;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** The name of a topic, subscription, queue or table. Two are equal if their full names are. */
@PublicEvolving
public abstract class Resource implements Serializable {
    private static final long serialVersionUID = 1L;

    private final String project;
    private final String[] ids;
    private final String name;

    /** The ids below the project have been checked. */
    @Internal
    protected Resource(ResourcePath path, String project, String... ids) {
        this.project = ResourcePath.project(project);
        this.ids = ids;
        this.name = path.format(Lists.asList(this.project, ids));
    }

    /** Returns the project's id. */
    public final String getProject() {
        return project;
    }

    @Internal
    protected final String id(int index) {
        return ids[index];
    }

    /** Returns how lineage listeners see this resource. */
    public abstract ResourceIdentifier toIdentifier();

    @Override
    public final boolean equals(@Nullable Object other) {
        return this == other || (other instanceof Resource resource && name.equals(resource.name));
    }

    @Override
    public final int hashCode() {
        return name.hashCode();
    }

    /** Returns the full resource name. */
    @Override
    public final String toString() {
        return name;
    }
}
