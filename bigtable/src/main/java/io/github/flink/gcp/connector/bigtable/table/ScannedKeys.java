package io.github.flink.gcp.connector.bigtable.table;

import static com.google.common.base.Preconditions.checkArgument;
import static io.github.flink.gcp.connector.bigtable.table.BigtableTableOptions.KEY_ENCODING;
import static io.github.flink.gcp.connector.bigtable.table.BigtableTableOptions.RANGE_END;
import static io.github.flink.gcp.connector.bigtable.table.BigtableTableOptions.RANGE_START;
import static io.github.flink.gcp.connector.bigtable.table.BigtableTableOptions.ROW_PREFIX;
import static io.github.flink.gcp.connector.bigtable.table.BigtableTableOptions.ROW_RANGES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.bigtable.source.KeyRange;
import io.github.flink.gcp.connector.bigtable.source.KeyRanges;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses the options that say which keys a table reads. */
final class ScannedKeys {
    private static final Pattern RANGE = Pattern.compile("\\[([^,]*),([^,]*)\\)");
    private static final Splitter ITEMS = Splitter.on(';').trimResults().omitEmptyStrings();

    private final Settings settings;
    private final List<KeyRange> ranges = new ArrayList<>();

    private ScannedKeys(Settings settings) {
        this.settings = settings;
    }

    static KeyRanges of(Settings settings) {
        ScannedKeys keys = new ScannedKeys(settings);
        keys.addEach(ROW_PREFIX, prefix -> KeyRange.prefix(keys.bytes(prefix)));
        keys.addEach(ROW_RANGES, keys::range);
        keys.addBounds();
        return keys.ranges.isEmpty() ? KeyRanges.ALL : KeyRanges.of(keys.ranges);
    }

    private void addEach(Option<String> option, Function<String, KeyRange> parser) {
        String value = settings.get(option);
        try {
            if (value != null) {
                checkArgument(!Iterables.isEmpty(ITEMS.split(value)), "it names no keys");
                ITEMS.splitToStream(value).map(parser).forEach(ranges::add);
            }
        } catch (IllegalArgumentException e) {
            throw settings.invalid(option, requireNonNull(value), e.getMessage());
        }
    }

    private KeyRange range(String text) {
        Matcher bounds = RANGE.matcher(text);
        checkArgument(bounds.matches(), "each range must have the form [start,end)");
        return KeyRange.of(bytes(bounds.group(1)), bytes(bounds.group(2)));
    }

    private void addBounds() {
        try {
            if (settings.has(RANGE_START) || settings.has(RANGE_END)) {
                ranges.add(
                        KeyRange.of(
                                bytes(settings.get(RANGE_START)), bytes(settings.get(RANGE_END))));
            }
        } catch (IllegalArgumentException e) {
            String options = settings.nameOf(RANGE_START) + " or " + settings.nameOf(RANGE_END);
            throw new IllegalArgumentException("Invalid " + options + ": " + e.getMessage(), e);
        }
    }

    private byte[] bytes(@Nullable String key) {
        String text = Strings.nullToEmpty(key).strip();
        return settings.require(KEY_ENCODING) == BigtableTableOptions.KeyEncoding.BASE64
                ? Base64.getDecoder().decode(text)
                : text.getBytes(UTF_8);
    }
}
