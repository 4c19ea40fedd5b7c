package io.github.flink.gcp.connector.base.table;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.jspecify.annotations.Nullable;

/** What the SQL connectors share: their options beside the common ones are all that differs. */
@Internal
public abstract class TableFactory implements DynamicTableSinkFactory {
    private final String connector;
    private final List<Option<?>> options;
    private final Set<ConfigOption<?>> flinks;
    private final List<Option<?>> changeable;

    /**
     * @param flinks the options that Flink defines
     * @param changeable what may differ, beside the connection, when a job is restored from a
     *     compiled plan
     */
    protected TableFactory(
            String connector,
            Iterable<Option<?>> own,
            Set<ConfigOption<?>> flinks,
            List<Option<?>> changeable) {
        this.connector = connector;
        this.options =
                ImmutableList.copyOf(Iterables.concat(ConnectionOptions.ALL, SinkOptions.ALL, own));
        this.flinks = flinks;
        this.changeable = changeable;
    }

    public final List<Option<?>> options() {
        return options;
    }

    protected abstract DynamicTableSink createSink(Context context);

    @Override
    public final DynamicTableSink createDynamicTableSink(Context context) {
        String secret = findExposedSecret(context);
        return secret == null ? createSink(context) : new RejectedTable(secret).asSink();
    }

    /**
     * For {@code createDynamicTableSource}: calls {@code factory} if Flink may print the options.
     */
    protected static DynamicTableSource createUnlessSecretIsExposed(
            Context context, Function<Context, DynamicTableSource> factory) {
        String secret = findExposedSecret(context);
        return secret == null ? factory.apply(context) : new RejectedTable(secret).asSource();
    }

    private static @Nullable String findExposedSecret(Context context) {
        return SecretOptions.findExposedSecret(context.getCatalogTable().getOptions());
    }

    /** Checks the table's options, and makes a source or sink from them. */
    protected final <T> T plan(
            FactoryUtil.TableFactoryHelper table, Function<Settings, T> planning) {
        return TableOptions.validating(
                () -> planning.apply(Settings.ofTable(table.getOptions(), options)));
    }

    @Override
    public final String factoryIdentifier() {
        return connector;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public final Set<ConfigOption<?>> optionalOptions() {
        return Sets.union(TableOptions.configs(options), flinks);
    }

    @Override
    public final Set<ConfigOption<?>> forwardOptions() {
        return Sets.union(
                TableOptions.configs(ConnectionOptions.ALL), TableOptions.configs(changeable));
    }
}
