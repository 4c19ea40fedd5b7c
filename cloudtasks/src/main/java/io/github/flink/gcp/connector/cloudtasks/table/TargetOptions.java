package io.github.flink.gcp.connector.cloudtasks.table;

import static com.google.common.base.Preconditions.checkArgument;
import static org.apache.flink.configuration.ConfigOptions.key;

import com.google.cloud.tasks.v2.HttpMethod;
import com.google.common.base.Enums;
import com.google.common.collect.ImmutableList;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import java.net.URL;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/** The table options that describe the request of a task. */
@Internal
public final class TargetOptions {
    /** What a task calls. */
    public enum Target {
        HTTP,
        APP_ENGINE;

        @Override
        public String toString() {
            return Option.spell(this);
        }
    }

    static final Option<Target> TYPE =
            Option.choice(
                    "target.type",
                    Target.HTTP,
                    "http or app-engine. The options and metadata of the other are refused.");

    static final Option<Duration> DISPATCH_DEADLINE =
            Option.duration(
                    "dispatch-deadline",
                    "How long the handler may take: from 15 s to 30 min, or to 24 h 15 s on App Engine.");

    static final Option<String> URL =
            Option.text("http.url", "The URL. With a url column, that of rows where it is null.");
    static final Option<String> HTTP_METHOD = method("http.method", "POST, PUT and PATCH");
    static final Option<Map<String, String>> HTTP_HEADERS = headers("http.headers");
    static final Option<Map<String, String>> HTTP_SECRET_HEADERS =
            createSecretHeadersOption("http.secret-headers");
    static final Option<String> OIDC_ACCOUNT =
            Option.text(
                            "http.oidc.service-account-email",
                            "The service account of an OIDC token, as Cloud Run expects.")
                    .cleanedBy(ConnectionOptions::serviceAccount);
    static final Option<String> OIDC_AUDIENCE =
            Option.text("http.oidc.audience", "Its audience. By default the URL.");
    static final Option<String> OAUTH_ACCOUNT =
            Option.text(
                            "http.oauth.service-account-email",
                            "The service account of an OAuth token, as Google's APIs expect.")
                    .cleanedBy(ConnectionOptions::serviceAccount);
    static final Option<String> OAUTH_SCOPE =
            Option.text("http.oauth.scope", "Its scope. By default cloud-platform.");

    static final Option<String> RELATIVE_URI =
            Option.text(
                    "app-engine.relative-uri",
                    "The path and query. With a relative-uri column, those of rows where it is null.");
    static final Option<String> APP_ENGINE_METHOD = method("app-engine.method", "POST and PUT");
    static final Option<Map<String, String>> APP_ENGINE_HEADERS = headers("app-engine.headers");
    static final Option<Map<String, String>> APP_ENGINE_SECRET_HEADERS =
            createSecretHeadersOption("app-engine.secret-headers");
    static final Option<String> SERVICE =
            Option.text("app-engine.service", "The service to route to.");
    static final Option<String> VERSION =
            Option.text("app-engine.version", "The version to route to.");
    static final Option<String> INSTANCE =
            Option.text("app-engine.instance", "The instance to route to.");

    private static final List<Option<?>> HTTP =
            List.of(
                    URL,
                    HTTP_METHOD,
                    HTTP_HEADERS,
                    HTTP_SECRET_HEADERS,
                    OIDC_ACCOUNT,
                    OIDC_AUDIENCE,
                    OAUTH_ACCOUNT,
                    OAUTH_SCOPE);
    private static final List<Option<?>> APP_ENGINE =
            List.of(
                    RELATIVE_URI,
                    APP_ENGINE_METHOD,
                    APP_ENGINE_HEADERS,
                    APP_ENGINE_SECRET_HEADERS,
                    SERVICE,
                    VERSION,
                    INSTANCE);

    public static final List<Option<?>> ALL =
            ImmutableList.<Option<?>>builder()
                    .add(TYPE, DISPATCH_DEADLINE)
                    .addAll(HTTP)
                    .addAll(APP_ENGINE)
                    .build();

    private TargetOptions() {}

    private static Option<String> method(String key, String withBody) {
        return Option.text(key, "POST", "The method. Only " + withBody + " have a body.")
                .cleanedBy(name -> parseMethod(name).name());
    }

    private static Option<Map<String, String>> headers(String key) {
        return Option.map(key, "Headers, each as '" + key + ".NAME' = 'value'.");
    }

    private static Option<Map<String, String>> createSecretHeadersOption(String key) {
        return Option.map(
                key,
                "Headers that hold credentials, each as '"
                        + key
                        + ".NAME' = 'value'. Flink masks them in error messages.");
    }

    static HttpMethod parseMethod(String name) {
        HttpMethod method =
                Enums.getIfPresent(HttpMethod.class, name.strip().toUpperCase(Locale.ROOT))
                        .orNull();
        if (method == null
                || method == HttpMethod.UNRECOGNIZED
                || method == HttpMethod.HTTP_METHOD_UNSPECIFIED) {
            throw new BadRecordException(
                    "the method must be POST, GET, HEAD, PUT, DELETE, PATCH or OPTIONS");
        }
        return method;
    }

    /** Throws if the options contradict each other. */
    static void validate(Settings settings) {
        Target target = settings.require(TYPE);
        for (Option<?> option : target == Target.HTTP ? APP_ENGINE : HTTP) {
            checkArgument(
                    !settings.has(option),
                    "%s does not apply, because %s is %s.",
                    settings.nameOf(option),
                    settings.nameOf(TYPE),
                    target);
        }
        settings.refuseTogether(OIDC_ACCOUNT, OAUTH_ACCOUNT);
        settings.refuseWithout(OIDC_AUDIENCE, OIDC_ACCOUNT);
        settings.refuseWithout(OAUTH_SCOPE, OAUTH_ACCOUNT);
    }
}
