package io.github.flink.gcp.connector.cloudtasks.sink.serializer;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.cloud.tasks.v2.HttpMethod;
import com.google.cloud.tasks.v2.Task;
import com.google.common.base.CharMatcher;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.cloudtasks.sink.TaskLimits;
import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.apache.flink.annotation.Public;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.jspecify.annotations.Nullable;

/**
 * What HTTP and App Engine tasks have in common. Immutable: each method returns a changed copy.
 *
 * @param <T> the record type
 * @param <S> the schema itself
 */
@Public
public abstract class TargetSchema<T, S extends TargetSchema<T, S>>
        implements CloudTasksSerializationSchema<T>, Cloneable {
    private static final long serialVersionUID = 1L;

    private final Task.MessageTypeCase target;
    private final @Nullable SerializationSchema<T> body;
    private HttpMethod method = HttpMethod.POST;
    private @Nullable TaskField<? super T, HttpMethod> methods;
    private ImmutableMap<String, String> headers = ImmutableMap.of();
    private ImmutableList<TaskField<? super T, Map<String, String>>> moreHeaders =
            ImmutableList.of();
    private @Nullable TaskField<? super T, Instant> scheduleTimes;
    private @Nullable Duration dispatchDeadline;

    TargetSchema(Task.MessageTypeCase target, @Nullable SerializationSchema<T> body) {
        this.target = target;
        this.body = body;
    }

    /**
     * Sets the method, which is POST by default. One that takes no body skips the body's schema.
     */
    public S withMethod(HttpMethod method) {
        checkArgument(
                requireNonNull(method, "method") != HttpMethod.UNRECOGNIZED,
                "The method is unknown");
        return change(copy -> copy.method = method);
    }

    /** Takes the method from each record. */
    public S withMethod(TaskField<? super T, HttpMethod> method) {
        return change(copy -> copy.methods = requireNonNull(method, "method"));
    }

    /** Adds headers to every task. They replace fixed ones of the same name, in any letter case. */
    public S withHeaders(Map<String, String> more) {
        Map<String, String> merged = new LinkedHashMap<>(merge(List.of(headers, more)));
        TaskLimits.checkHeaders(merged);
        return change(copy -> copy.headers = ImmutableMap.copyOf(merged));
    }

    /** Adds headers from each record. They replace fixed and earlier ones of the same name. */
    public S withHeaders(TaskField<? super T, Map<String, String>> more) {
        return change(copy ->
                copy.moreHeaders =
                        ImmutableList.<TaskField<? super T, Map<String, String>>>builder()
                                .addAll(moreHeaders)
                                .add(more)
                                .build());
    }

    /** Sets when each task runs, at most 30 days ahead. Null or a past time means at once. */
    public S withScheduleTime(TaskField<? super T, Instant> time) {
        return change(copy -> copy.scheduleTimes = requireNonNull(time, "time"));
    }

    /** Sets how long the handler may take: from 15 s to 30 min, or to 24 h 15 s on App Engine. */
    public S withDispatchDeadline(Duration deadline) {
        TaskLimits.checkDispatchDeadline(deadline, target);
        return change(copy -> copy.dispatchDeadline = deadline);
    }

    private S change(Consumer<TargetSchema<T, S>> change) {
        S copy = copy();
        change.accept(copy);
        return copy;
    }

    @SuppressWarnings("unchecked")
    final S copy() {
        try {
            return (S) clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public final void open(SerializationSchema.InitializationContext context) throws Exception {
        if (body != null) {
            body.open(context);
        }
    }

    @Override
    public final @Nullable Task serialize(T element) {
        HttpMethod chosen = Objects.requireNonNullElse(extract(methods, element), method);
        ByteString bytes = ByteString.EMPTY;
        if (body != null && takesBody(chosen)) {
            byte[] serialized = body.serialize(element);
            if (serialized == null) {
                return null;
            }
            // The sink writes the task out before it serializes the next.
            bytes = UnsafeByteOperations.unsafeWrap(serialized);
        }
        Task.Builder task = Task.newBuilder();
        setRequest(task, element, chosen, headersOf(element), bytes);
        Instant time = extract(scheduleTimes, element);
        if (time != null && time.isAfter(Instant.EPOCH)) {
            task.setScheduleTime(ProtoTimes.toProto(time.truncatedTo(ChronoUnit.MICROS)));
        }
        if (dispatchDeadline != null) {
            task.setDispatchDeadline(ProtoTimes.toProto(dispatchDeadline));
        }
        return task.build();
    }

    abstract boolean takesBody(HttpMethod method);

    abstract void setRequest(
            Task.Builder task,
            T element,
            HttpMethod method,
            Map<String, String> headers,
            ByteString body);

    static <T, V> @Nullable V extract(@Nullable TaskField<? super T, V> field, T element) {
        return field == null ? null : field.extract(element);
    }

    private Map<String, String> headersOf(T element) {
        if (moreHeaders.isEmpty()) {
            return headers;
        }
        List<Map<String, String>> layers = new ArrayList<>(List.of(headers));
        for (TaskField<? super T, Map<String, String>> more : moreHeaders) {
            layers.add(Objects.requireNonNullElse(more.extract(element), Map.of()));
        }
        return merge(layers);
    }

    private static Map<String, String> merge(List<Map<String, String>> layers) {
        Map<String, String> merged = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        for (Map<String, String> layer : layers) {
            layer.forEach((name, value) -> {
                if (name == null || value == null) {
                    throw new BadRecordException("a header's name or value is null");
                }
                merged.put(CharMatcher.is(' ').trimFrom(name), value);
            });
        }
        return merged;
    }
}
