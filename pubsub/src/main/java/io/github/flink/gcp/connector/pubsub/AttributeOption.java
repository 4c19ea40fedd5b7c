package io.github.flink.gcp.connector.pubsub;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.flink.configuration.ConfigOptions.key;

import io.github.flink.gcp.connector.base.options.Option;
import org.apache.flink.annotation.Internal;

/** Options whose value is the key of an attribute. */
@Internal
public final class AttributeOption {
    /** The id that a changelog table writes and reads by default, so that a retry is no change. */
    public static final String CHANGE_ID = "change-id";

    private AttributeOption() {}

    public static Option<String> of(String method, String key, String description) {
        return Option.text(key, description)
                .setBy(method)
                .mustBe(
                        "an attribute's key: at most 256 bytes, and not starting with 'goog'",
                        name ->
                                name.getBytes(UTF_8).length <= 256
                                        && !name.regionMatches(true, 0, "goog", 0, 4));
    }
}
