package io.github.flink.gcp.connector.base.table;

import io.github.flink.gcp.connector.base.source.Scan;
import io.github.flink.gcp.connector.base.source.ScanInputFormat;
import java.time.Duration;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.lookup.FullCachingLookupProvider;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.connector.source.lookup.cache.trigger.PeriodicCacheReloadTrigger;
import org.apache.flink.table.connector.source.lookup.cache.trigger.TimedCacheReloadTrigger;
import org.apache.flink.table.data.RowData;

/** Flink's full lookup cache, loaded by a scan. */
@Internal
public final class FullCache {
    public static final Set<ConfigOption<?>> OPTIONS =
            Set.of(
                    LookupOptions.CACHE_TYPE,
                    LookupOptions.FULL_CACHE_RELOAD_STRATEGY,
                    LookupOptions.FULL_CACHE_PERIODIC_RELOAD_INTERVAL,
                    LookupOptions.FULL_CACHE_PERIODIC_RELOAD_SCHEDULE_MODE,
                    LookupOptions.FULL_CACHE_TIMED_RELOAD_ISO_TIME,
                    LookupOptions.FULL_CACHE_TIMED_RELOAD_INTERVAL_IN_DAYS);

    private FullCache() {}

    /** Reloads every hour, unless the table's options say otherwise. */
    public static LookupTableSource.LookupRuntimeProvider provider(
            Scan<RowData, ?> scan, ReadableConfig table) {
        Configuration lookup = new Configuration();
        lookup.set(LookupOptions.CACHE_TYPE, LookupOptions.LookupCacheType.FULL);
        lookup.set(LookupOptions.FULL_CACHE_PERIODIC_RELOAD_INTERVAL, Duration.ofHours(1));
        OPTIONS.forEach(option -> copy(option, table, lookup));
        return FullCachingLookupProvider.of(
                InputFormatProvider.of(new ScanInputFormat<>(scan)),
                lookup.get(LookupOptions.FULL_CACHE_RELOAD_STRATEGY)
                                == LookupOptions.ReloadStrategy.TIMED
                        ? TimedCacheReloadTrigger.fromConfig(lookup)
                        : PeriodicCacheReloadTrigger.fromConfig(lookup));
    }

    private static <T> void copy(ConfigOption<T> option, ReadableConfig from, Configuration to) {
        from.getOptional(option).ifPresent(value -> to.set(option, value));
    }
}
