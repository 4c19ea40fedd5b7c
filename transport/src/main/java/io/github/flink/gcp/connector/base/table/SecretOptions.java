package io.github.flink.gcp.connector.base.table;

import com.google.common.base.Ascii;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Finds secrets under keys that Flink does not mask. Flink adds all options to the message of any
 * exception that a factory throws, so a factory looks for them first, and returns an object that
 * throws when it is used.
 */
@Internal
public final class SecretOptions {
    /** Every supported version of Flink masks a key that contains one of these. */
    private static final Pattern MASKED_KEY =
            Pattern.compile("(?i)secret|password|token|apikey|service-key");

    private static final String CREDENTIAL_HEADER =
            "[\\w-]*(authorization|cookie|credentials?|-auth|(api|access|auth|functions|subscription)[-_]?key)";
    private static final Pattern CREDENTIAL_HEADER_KEY =
            Pattern.compile("(?i)(.*header.*\\.)\\s*(" + CREDENTIAL_HEADER + ")\\s*");

    /** A map option can also be one value, of the form {@code name:value,name:value}. */
    private static final Pattern CREDENTIAL_HEADER_ENTRY =
            Pattern.compile(
                    "(?i)(^|[,{])[\\s'\"]*("
                            + CREDENTIAL_HEADER
                            + "|[\\w-]*(secret|password|token)[\\w-]*)[\\s'\"]*:");

    private static final Pattern PRIVATE_KEY =
            Pattern.compile("PRIVATE KEY|\"(private_key|refresh_token|client_secret)\"");

    private static final Pattern URL_PASSWORD = Pattern.compile("^\\s*\\w+://[^/?#@:]*:[^/?#@]+@");

    private SecretOptions() {}

    /**
     * Returns the message with which to reject {@code options}, or null if Flink may print them.
     */
    public static @Nullable String findExposedSecret(Map<String, String> options) {
        return new TreeMap<>(options)
                .entrySet().stream()
                        .filter(option -> !MASKED_KEY.matcher(option.getKey()).find())
                        .map(option -> describeSecret(option.getKey(), option.getValue()))
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null);
    }

    private static @Nullable String describeSecret(String key, String value) {
        String target = key.startsWith("app-engine") ? "app-engine" : "http";
        Matcher header = CREDENTIAL_HEADER_KEY.matcher(key);
        if (header.matches()) {
            return describeHeader(key, target, header.group(2));
        }
        Matcher entry = CREDENTIAL_HEADER_ENTRY.matcher(value);
        if (Ascii.toLowerCase(key).contains("header") && entry.find()) {
            return describeHeader(key, target, entry.group(2));
        }
        if (URL_PASSWORD.matcher(value).find()) {
            return describeHeader(key, target, "Authorization");
        }
        boolean takesPath = key.matches("(?i).*(key|credential).*file.*");
        if (PRIVATE_KEY.matcher(value).find()
                || (takesPath && ConnectionOptions.isKeyContent(value))) {
            return String.format(
                    "The option '%s' holds the content of a key, which Flink would print and store in plans. Set '%s' to the path of a file, not its content.",
                    key, ConnectionOptions.KEY_FILE.key());
        }
        return null;
    }

    private static String describeHeader(String key, String target, String header) {
        return String.format(
                "The option '%s' holds a credential, which Flink would print in error messages. Set '%s.secret-headers.%s' instead, which Flink masks.",
                key, target, header);
    }
}
