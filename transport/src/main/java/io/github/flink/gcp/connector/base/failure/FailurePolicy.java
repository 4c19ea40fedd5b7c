package io.github.flink.gcp.connector.base.failure;

import io.github.flink.gcp.connector.base.options.Option;
import org.apache.flink.annotation.Internal;

/** The built-in failure handlers, as SQL names them. */
@Internal
public enum FailurePolicy {
    FAIL,
    DROP;

    @Override
    public String toString() {
        return Option.spell(this);
    }
}
