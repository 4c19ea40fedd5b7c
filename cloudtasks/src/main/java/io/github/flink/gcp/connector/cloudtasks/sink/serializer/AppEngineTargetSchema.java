package io.github.flink.gcp.connector.cloudtasks.sink.serializer;

import static java.util.Objects.requireNonNull;

import com.google.cloud.tasks.v2.AppEngineHttpRequest;
import com.google.cloud.tasks.v2.AppEngineRouting;
import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.Task;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.cloudtasks.sink.TaskLimits;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.Public;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

/**
 * Makes tasks that call the App Engine application of the queue's project. A routing override on
 * the queue wins over the routing of a task.
 *
 * @param <T> the record type
 */
@Public
public final class AppEngineTargetSchema<T> extends TargetSchema<T, AppEngineTargetSchema<T>> {
    private static final long serialVersionUID = 1L;

    private final @Nullable String relativeUri;
    private @Nullable TaskField<? super T, String> relativeUris;
    private AppEngineRouting routing = AppEngineRouting.getDefaultInstance();
    private @Nullable TaskField<? super T, AppEngineRouting> routings;

    /** A path that waits for the schema of the body, which gives the record type. */
    @Public
    public static final class Start {
        private final @Nullable String relativeUri;

        /** Without a path, each record must give its own. */
        @Internal
        public Start(@Nullable String relativeUri) {
            this.relativeUri = relativeUri == null ? null : relativeUri.strip();
            TaskLimits.checkRelativeUri(Objects.toString(this.relativeUri, ""));
        }

        /** Takes the body from any Flink schema. If that returns null, the record is skipped. */
        public <T> AppEngineTargetSchema<T> withBody(SerializationSchema<T> body) {
            return new AppEngineTargetSchema<>(relativeUri, requireNonNull(body, "body"));
        }

        /** Makes tasks with an empty body. */
        public <T> AppEngineTargetSchema<T> withoutBody() {
            return new AppEngineTargetSchema<>(relativeUri, null);
        }
    }

    private AppEngineTargetSchema(
            @Nullable String relativeUri, @Nullable SerializationSchema<T> body) {
        super(Task.MessageTypeCase.APP_ENGINE_HTTP_REQUEST, body);
        this.relativeUri = relativeUri;
    }

    /** Takes the path and query from each record. Escape any text that you put into them. */
    public AppEngineTargetSchema<T> withRelativeUri(TaskField<? super T, String> relativeUri) {
        AppEngineTargetSchema<T> copy = copy();
        copy.relativeUris = requireNonNull(relativeUri, "relativeUri");
        return copy;
    }

    /** Sets the service, version and instance of every task. */
    public AppEngineTargetSchema<T> withRouting(AppEngineRouting routing) {
        AppEngineTargetSchema<T> copy = copy();
        copy.routing = requireNonNull(routing, "routing");
        return copy;
    }

    /** Takes them from each record. A part that it leaves empty keeps its fixed value. */
    public AppEngineTargetSchema<T> withRouting(TaskField<? super T, AppEngineRouting> routing) {
        AppEngineTargetSchema<T> copy = copy();
        copy.routings = requireNonNull(routing, "routing");
        return copy;
    }

    /** Returns this schema, which is ready to use with or without this call. */
    public CloudTasksSerializationSchema<T> build() {
        return this;
    }

    @Override
    boolean takesBody(HttpMethod method) {
        return TaskLimits.appEngineTakesBody(method);
    }

    @Override
    void setRequest(
            Task.Builder task,
            T element,
            HttpMethod method,
            Map<String, String> headers,
            ByteString body) {
        String own = extract(relativeUris, element);
        String uri = own != null ? own.strip() : relativeUri;
        if (uri == null) {
            throw new BadRecordException("its relative URI is null, and there is no fixed one");
        }
        AppEngineHttpRequest.Builder request =
                AppEngineHttpRequest.newBuilder()
                        .setRelativeUri(uri)
                        .setHttpMethod(method)
                        .putAllHeaders(headers)
                        .setBody(body);
        AppEngineRouting more = extract(routings, element);
        AppEngineRouting chosen =
                more == null ? routing : routing.toBuilder().mergeFrom(more).build();
        if (chosen.getSerializedSize() > 0) {
            request.setAppEngineRouting(chosen);
        }
        task.setAppEngineHttpRequest(request);
    }
}
