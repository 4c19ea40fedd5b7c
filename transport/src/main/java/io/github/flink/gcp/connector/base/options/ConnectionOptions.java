package io.github.flink.gcp.connector.base.options;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.net.HostAndPort;
import io.github.flink.gcp.connector.transport.ConnectionSettings;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The options that every connector takes. */
@Internal
public final class ConnectionOptions {
    public static final Option<String> PROJECT =
            Option.text(
                            "project",
                            "The project of resources that are given by id. A full resource name needs none.")
                    .cleanedBy(ResourcePath::project);

    public static final Option<String> KEY_FILE =
            Option.text(
                            "service-account-key-file",
                            "The path of a key or workload identity federation file, on every machine of the cluster. Without it, Application Default Credentials apply.")
                    .setBy("serviceAccountKeyFile")
                    .orKey("credentials-file")
                    .mustBe("the path of a file, not its content", path -> !isKeyContent(path));

    public static final Option<String> IMPERSONATE =
            Option.text(
                            "impersonate-service-account",
                            "A service account to act as. The credentials need roles/iam.serviceAccountTokenCreator on it.")
                    .setBy("impersonateServiceAccount")
                    .cleanedBy(ConnectionOptions::serviceAccount);

    public static final Option<String> QUOTA_PROJECT =
            Option.text(
                            "quota-project",
                            "The project whose quota the calls use. Needs serviceusage.services.use there.")
                    .setBy("quotaProject")
                    .orKey("quota-project-id")
                    .cleanedBy(ResourcePath::project);

    public static final Option<String> ENDPOINT =
            secureEndpoint(
                    Option.text(
                                    "endpoint",
                                    "A regional or private endpoint as host[:port], reached with TLS and credentials.")
                            .setBy("endpoint"));

    public static final Option<String> EMULATOR_ENDPOINT =
            plaintextEndpoint(
                    Option.text(
                                    "emulator-endpoint",
                                    "An emulator or fake as host:port, reached in plaintext without credentials.")
                            .setBy("emulatorEndpoint"));

    public static final List<Option<?>> ALL =
            List.of(PROJECT, KEY_FILE, IMPERSONATE, QUOTA_PROJECT, ENDPOINT, EMULATOR_ENDPOINT);

    private ConnectionOptions() {}

    /** Returns whether {@code path} is instead a key in JSON, PEM or Base64. */
    public static boolean isKeyContent(String path) {
        return path.strip().matches("(?s).*([{\\n]|PRIVATE KEY).*|(eyJ|ewo|ew0|MII).{200,}");
    }

    public static Option<String> secureEndpoint(Option<String> option) {
        return option.cleanedBy(
                value -> hostAndPort(value, "https://").withDefaultPort(443).toString());
    }

    public static Option<String> plaintextEndpoint(Option<String> option) {
        return option.cleanedBy(value -> hostAndPort(value, "http://").toString())
                .mustBe("host:port", value -> HostAndPort.fromString(value).hasPort());
    }

    /** Throws if the options contradict each other. */
    public static void validate(Settings settings) {
        for (Option<?> secure : List.of(ENDPOINT, KEY_FILE, IMPERSONATE)) {
            settings.refuseTogether(EMULATOR_ENDPOINT, secure);
        }
    }

    /** Returns where to connect for a service such as {@code pubsub}. Loads no credentials. */
    public static ConnectionSettings resolve(Settings settings, String service) {
        String emulator = settings.get(EMULATOR_ENDPOINT);
        if (emulator != null) {
            return ConnectionSettings.emulator(emulator);
        }
        String endpoint = settings.get(ENDPOINT);
        return ConnectionSettings.secure(
                endpoint != null ? endpoint : ConnectionSettings.defaultEndpoint(service),
                settings.get(KEY_FILE),
                settings.get(IMPERSONATE),
                settings.get(QUOTA_PROJECT));
    }

    /** Parses an option's value, which is a full name or an id within {@link #PROJECT}. */
    public static <R> R resource(
            Settings settings,
            Option<?> option,
            String value,
            BiFunction<@Nullable String, String, R> parser) {
        if (!ResourcePath.isFullName(value) && !settings.has(PROJECT)) {
            throw settings.invalid(
                    option,
                    value,
                    "set " + settings.nameOf(PROJECT) + " too, or give the full name");
        }
        try {
            return parser.apply(settings.get(PROJECT), value);
        } catch (IllegalArgumentException e) {
            throw settings.invalid(option, value, e.getMessage());
        }
    }

    /** Returns the email of a service account, which may be given as a resource or member name. */
    public static String serviceAccount(String value) {
        String email =
                value.strip()
                        .replaceFirst("^(serviceAccount:|projects/[^/]+/serviceAccounts/)", "");
        checkArgument(
                email.matches("[\\w.+-]+@[\\w.-]+"), "it must be the email of a service account");
        return email;
    }

    private static HostAndPort hostAndPort(String value, String scheme) {
        String bare = value.toLowerCase(Locale.ROOT).replaceFirst("^" + scheme, "");
        bare = bare.replaceFirst("/$", "");
        checkArgument(
                bare.matches("([\\w.-]+|\\[[0-9a-f:.]+\\])(:\\d{1,5})?"),
                "it must be host:port, optionally after %s",
                scheme);
        return HostAndPort.fromString(bare);
    }
}
