package io.github.flink.gcp.connector.cloudtasks.sink.serializer;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.HttpRequest;
import com.google.cloud.tasks.v2.OAuthToken;
import com.google.cloud.tasks.v2.OidcToken;
import com.google.cloud.tasks.v2.Task;
import com.google.common.base.Ascii;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.cloudtasks.sink.TaskLimits;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.Public;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

/**
 * Makes tasks that call a URL. Cloud Tasks sets no {@code Content-Type} by itself.
 *
 * @param <T> the record type
 */
@Public
public final class HttpTargetSchema<T> extends TargetSchema<T, HttpTargetSchema<T>> {
    private static final long serialVersionUID = 1L;

    /** The parts that every task has: a URL, if there is a fixed one, and a token. */
    private HttpRequest template;

    private @Nullable TaskField<? super T, String> urls;

    /** A URL that waits for the schema of the body, which gives the record type. */
    @Public
    public static final class Start {
        private final HttpRequest.Builder request = HttpRequest.newBuilder();

        /** Without a URL, each record must give its own. */
        @Internal
        public Start(@Nullable String url) {
            if (url != null) {
                TaskLimits.checkUrl(clean(url));
                request.setUrl(clean(url));
            }
        }

        /** Takes the body from any Flink schema. If that returns null, the record is skipped. */
        public <T> HttpTargetSchema<T> withBody(SerializationSchema<T> body) {
            return new HttpTargetSchema<>(request.build(), requireNonNull(body, "body"));
        }

        /** Makes tasks with an empty body. */
        public <T> HttpTargetSchema<T> withoutBody() {
            return new HttpTargetSchema<>(request.build(), null);
        }
    }

    private HttpTargetSchema(HttpRequest template, @Nullable SerializationSchema<T> body) {
        super(Task.MessageTypeCase.HTTP_REQUEST, body);
        this.template = template;
    }

    /** Takes the URL from each record. Escape any text that you put into it. */
    public HttpTargetSchema<T> withUrl(TaskField<? super T, String> url) {
        HttpTargetSchema<T> copy = copy();
        copy.urls = requireNonNull(url, "url");
        return copy;
    }

    /** Has each call carry an OIDC token of this service account, with the URL as its audience. */
    public HttpTargetSchema<T> withOidcToken(String serviceAccountEmail) {
        return withOidcToken(serviceAccountEmail, "");
    }

    /** Has each call carry an OIDC token of this service account, as Cloud Run expects. */
    public HttpTargetSchema<T> withOidcToken(String serviceAccountEmail, String audience) {
        checkArgument(
                !template.hasOauthToken(), "A task cannot have both an OIDC and an OAuth token");
        return with(
                template.toBuilder()
                        .setOidcToken(
                                OidcToken.newBuilder()
                                        .setServiceAccountEmail(
                                                ConnectionOptions.serviceAccount(
                                                        serviceAccountEmail))
                                        .setAudience(audience.strip())));
    }

    /**
     * Has each call carry an OAuth token of this service account, with the cloud-platform scope.
     */
    public HttpTargetSchema<T> withOAuthToken(String serviceAccountEmail) {
        return withOAuthToken(serviceAccountEmail, "");
    }

    /** Has each call carry an OAuth token of this service account, as Google's APIs expect. */
    public HttpTargetSchema<T> withOAuthToken(String serviceAccountEmail, String scope) {
        checkArgument(
                !template.hasOidcToken(), "A task cannot have both an OIDC and an OAuth token");
        return with(
                template.toBuilder()
                        .setOauthToken(
                                OAuthToken.newBuilder()
                                        .setServiceAccountEmail(
                                                ConnectionOptions.serviceAccount(
                                                        serviceAccountEmail))
                                        .setScope(scope.strip())));
    }

    private HttpTargetSchema<T> with(HttpRequest.Builder changed) {
        HttpTargetSchema<T> copy = copy();
        copy.template = changed.build();
        TaskLimits.checkTokenUrl(copy.template);
        return copy;
    }

    @Override
    boolean takesBody(HttpMethod method) {
        return TaskLimits.httpTakesBody(method);
    }

    @Override
    void setRequest(
            Task.Builder task,
            T element,
            HttpMethod method,
            Map<String, String> headers,
            ByteString body) {
        HttpRequest.Builder request = template.toBuilder().setHttpMethod(method).setBody(body);
        String url = extract(urls, element);
        if (url != null) {
            request.setUrl(clean(url));
        }
        if (!headers.isEmpty()) {
            request.putAllHeaders(headers);
        }
        task.setHttpRequest(request);
    }

    /** Cloud Tasks takes a scheme only in lower case. */
    private static String clean(String url) {
        String stripped = url.strip();
        int scheme = Math.max(0, stripped.indexOf("://"));
        return Ascii.toLowerCase(stripped.substring(0, scheme)) + stripped.substring(scheme);
    }
}
