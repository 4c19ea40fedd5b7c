package io.github.flink.gcp.connector.cloudtasks.table;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.cloud.tasks.v2.HttpMethod;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.cloudtasks.sink.TaskLimits;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.AppEngineTargetSchema;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.CloudTasksSerializationSchema;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.HttpTargetSchema;
import io.github.flink.gcp.connector.cloudtasks.sink.serializer.TargetSchema;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Builds the serializer of a table from its options and metadata columns. */
final class TableSchemas {
    private final Settings settings;
    private final TaskColumns columns;
    private final @Nullable SerializationSchema<RowData> body;
    private final Map<String, String> formatHeaders;

    TableSchemas(
            Settings settings,
            TaskColumns columns,
            @Nullable SerializationSchema<RowData> body,
            Map<String, String> formatHeaders) {
        this.settings = settings;
        this.columns = columns;
        this.body = body;
        this.formatHeaders = formatHeaders;
    }

    CloudTasksSerializationSchema<RowData> create() {
        TargetOptions.validate(settings);
        return settings.require(TargetOptions.TYPE) == TargetOptions.Target.HTTP
                ? http()
                : appEngine();
    }

    private HttpTargetSchema<RowData> http() {
        requireEither(TargetOptions.URL, TaskMetadata.URL);
        HttpTargetSchema.Start start =
                naming(
                        TargetOptions.URL,
                        () -> new HttpTargetSchema.Start(settings.get(TargetOptions.URL)));
        HttpTargetSchema<RowData> schema =
                body == null ? start.withoutBody() : start.withBody(body);
        if (settings.has(TargetOptions.OIDC_ACCOUNT)) {
            schema =
                    schema.withOidcToken(
                            settings.require(TargetOptions.OIDC_ACCOUNT),
                            Objects.toString(settings.get(TargetOptions.OIDC_AUDIENCE), ""));
        } else if (settings.has(TargetOptions.OAUTH_ACCOUNT)) {
            schema =
                    schema.withOAuthToken(
                            settings.require(TargetOptions.OAUTH_ACCOUNT),
                            Objects.toString(settings.get(TargetOptions.OAUTH_SCOPE), ""));
        }
        return common(
                schema.withUrl(columns.new Text(TaskMetadata.URL)),
                TargetOptions.HTTP_METHOD,
                List.of(TargetOptions.HTTP_HEADERS, TargetOptions.HTTP_SECRET_HEADERS));
    }

    private AppEngineTargetSchema<RowData> appEngine() {
        requireEither(TargetOptions.RELATIVE_URI, TaskMetadata.RELATIVE_URI);
        AppEngineTargetSchema.Start start =
                naming(
                        TargetOptions.RELATIVE_URI,
                        () ->
                                new AppEngineTargetSchema.Start(
                                        settings.get(TargetOptions.RELATIVE_URI)));
        AppEngineTargetSchema<RowData> schema =
                body == null ? start.withoutBody() : start.withBody(body);
        return common(
                schema.withRelativeUri(columns.new Text(TaskMetadata.RELATIVE_URI))
                        .withRouting(
                                TaskColumns.routing(
                                        settings.get(TargetOptions.SERVICE),
                                        settings.get(TargetOptions.VERSION),
                                        settings.get(TargetOptions.INSTANCE)))
                        .withRouting(columns.new Route()),
                TargetOptions.APP_ENGINE_METHOD,
                List.of(TargetOptions.APP_ENGINE_HEADERS, TargetOptions.APP_ENGINE_SECRET_HEADERS));
    }

    private <S extends TargetSchema<RowData, S>> S common(
            S target, Option<String> method, List<Option<Map<String, String>>> headerOptions) {
        checkMethodHasBody(method);
        S fixed =
                target.withMethod(TargetOptions.parseMethod(settings.require(method)))
                        .withMethod(columns.new Method())
                        .withScheduleTime(columns.new ScheduleTime())
                        .withHeaders(formatHeaders);
        for (Option<Map<String, String>> headers : headerOptions) {
            fixed = addHeaders(fixed, headers);
        }
        S schema =
                columns.has(TaskMetadata.HEADERS)
                        ? fixed.withHeaders(columns.new Headers())
                        : fixed;
        Duration deadline = settings.get(TargetOptions.DISPATCH_DEADLINE);
        return deadline == null
                ? schema
                : naming(
                        TargetOptions.DISPATCH_DEADLINE,
                        () -> schema.withDispatchDeadline(deadline));
    }

    private <S extends TargetSchema<RowData, S>> S addHeaders(
            S schema, Option<Map<String, String>> headers) {
        return settings.has(headers)
                ? naming(headers, () -> schema.withHeaders(settings.require(headers)))
                : schema;
    }

    private void checkMethodHasBody(Option<String> option) {
        String method = settings.require(option);
        Predicate<HttpMethod> takesBody =
                settings.require(TargetOptions.TYPE) == TargetOptions.Target.HTTP
                        ? TaskLimits::httpTakesBody
                        : TaskLimits::appEngineTakesBody;
        checkArgument(
                !columns.hasPhysicalColumns() || takesBody.test(TargetOptions.parseMethod(method)),
                "%s is %s, which has no body, so the table's physical columns would be discarded. Use POST, which an 'http-method' column can override, or declare only metadata columns and put the values into the URL.",
                settings.nameOf(option),
                method);
    }

    private void requireEither(Option<String> option, TaskMetadata column) {
        checkArgument(
                settings.has(option) || columns.has(column),
                "The table needs the option %s or a '%s' metadata column.",
                settings.nameOf(option),
                Option.spell(column));
    }

    /** Leaves the value out of the error, since a URL or a header may hold a secret. */
    private <R> R naming(Option<?> option, Supplier<R> step) {
        try {
            return step.get();
        } catch (BadRecordException e) {
            throw new IllegalArgumentException(
                    "Invalid value for " + settings.nameOf(option) + ": " + e.getMessage(), e);
        }
    }
}
