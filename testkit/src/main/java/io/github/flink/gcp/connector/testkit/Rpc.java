package io.github.flink.gcp.connector.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.errorprone.annotations.FormatMethod;
import com.google.protobuf.Any;
import com.google.protobuf.Message;
import com.google.protobuf.Timestamp;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.StreamObserver;
import java.net.URLDecoder;
import java.time.Instant;
import java.util.Arrays;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;

/** What the fakes share in answering calls. */
@Internal
public final class Rpc {
    private static final Metadata.Key<String> PARAMS_HEADER =
            Metadata.Key.of("x-goog-request-params", Metadata.ASCII_STRING_MARSHALLER);
    private static final Metadata.Key<String> CLIENT_HEADER =
            Metadata.Key.of("x-goog-api-client", Metadata.ASCII_STRING_MARSHALLER);
    private static final Context.Key<Metadata> HEADERS = Context.key("headers");

    static final ServerInterceptor KEEP_ROUTING =
            new ServerInterceptor() {
                @Override
                public <Q, R> ServerCall.Listener<Q> interceptCall(
                        ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
                    Context context = Context.current().withValue(HEADERS, headers);
                    return Contexts.interceptCall(context, call, headers, next);
                }
            };

    private Rpc() {}

    /** Answers a unary call with the result of {@code work}, or the status that it throws. */
    public static <R> void answer(StreamObserver<R> caller, Supplier<R> work) {
        R response;
        try {
            response = work.get();
        } catch (StatusRuntimeException e) {
            caller.onError(e);
            return;
        }
        caller.onNext(response);
        caller.onCompleted();
    }

    /**
     * Throws unless the current call's routing header names the resource. A call without any Google
     * header passes, since that is how Google's clients talk to emulators.
     */
    public static void requireRouting(String parameter, String resource) {
        Metadata headers = HEADERS.get();
        if (!headers.containsKey(CLIENT_HEADER) && !headers.containsKey(PARAMS_HEADER)) {
            return;
        }
        String header = Strings.nullToEmpty(headers.get(PARAMS_HEADER));
        require(
                Splitter.on('&')
                        .splitToStream(header)
                        .anyMatch(pair ->
                                URLDecoder.decode(pair, UTF_8).equals(parameter + "=" + resource)),
                "The header x-goog-request-params must hold %s=%s, but is '%s'",
                parameter,
                resource,
                header);
    }

    /** Returns a header of the current call, or "". */
    public static String header(String name) {
        return Strings.nullToEmpty(
                HEADERS.get().get(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER)));
    }

    /** Throws INVALID_ARGUMENT unless the condition holds. */
    @FormatMethod
    public static void require(boolean condition, String format, Object... arguments) {
        if (!condition) {
            throw error(Status.Code.INVALID_ARGUMENT, String.format(format, arguments));
        }
    }

    public static StatusRuntimeException error(Status.Code code, String text, Message... details) {
        com.google.rpc.Status.Builder status =
                com.google.rpc.Status.newBuilder().setCode(code.value()).setMessage(text);
        Arrays.stream(details).map(Any::pack).forEach(status::addDetails);
        return StatusProto.toStatusRuntimeException(status.build());
    }

    public static Timestamp timestamp(Instant time) {
        return Timestamp.newBuilder()
                .setSeconds(time.getEpochSecond())
                .setNanos(time.getNano())
                .build();
    }

    @SuppressWarnings("JavaInstantGetSecondsGetNano")
    public static Instant instant(Timestamp time) {
        return Instant.ofEpochSecond(time.getSeconds(), time.getNanos());
    }
}
