package io.github.flink.gcp.connector.base.options;

import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;

/**
 * A builder whose methods each check and store one option.
 *
 * @param <B> the builder itself
 */
@PublicEvolving
public abstract class OptionsBuilder<B extends OptionsBuilder<B>> {
    private final Settings settings = Settings.forBuilder();

    protected OptionsBuilder() {}

    @Internal
    @SuppressWarnings("unchecked")
    protected final <T> B set(Option<T> option, T value) {
        settings.set(option, value);
        return (B) this;
    }

    /** Returns a copy, so that later calls on the builder do not change what it has built. */
    @Internal
    protected final Settings settings() {
        return settings.copy();
    }
}
