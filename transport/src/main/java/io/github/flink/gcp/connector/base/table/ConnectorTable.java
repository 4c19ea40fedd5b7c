package io.github.flink.gcp.connector.base.table;

import io.github.flink.gcp.connector.base.options.Settings;
import org.apache.flink.annotation.Internal;

/**
 * A table as the planner holds it. What is pushed down replaces a field's value and never changes
 * it, so a shallow copy carries everything.
 *
 * @param <T> Flink's interface for the direction
 */
@Internal
public abstract class ConnectorTable<T> implements Cloneable {
    protected final Settings settings;
    private final String connector;

    ConnectorTable(String connector, Settings settings) {
        this.connector = connector;
        this.settings = settings;
    }

    @SuppressWarnings("unchecked")
    public final T copy() {
        try {
            return (T) clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    public final String asSummaryString() {
        return connector;
    }
}
