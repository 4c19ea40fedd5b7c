package io.github.flink.gcp.connector.transport.wire;

import com.google.protobuf.Empty;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.Marshaller;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;

/** Generated method descriptors, with marshallers that pass bytes instead of building messages. */
@Internal
public final class WireMethods {
    private static final Marshaller<WireRequest> ENCODED =
            new Marshaller<>() {
                @Override
                public InputStream stream(WireRequest request) {
                    return request.open();
                }

                @Override
                public WireRequest parse(InputStream stream) {
                    throw new UnsupportedOperationException("Requests are only sent");
                }
            };

    private WireMethods() {}

    /** Returns the method for encoded requests whose response is never read. */
    public static MethodDescriptor<WireRequest, Empty> statusOnly(MethodDescriptor<?, ?> method) {
        return method.toBuilder(ENCODED, responses(stream -> Empty.getDefaultInstance())).build();
    }

    /** Returns the method for encoded requests. */
    public static <R> MethodDescriptor<WireRequest, R> encodedRequests(
            MethodDescriptor<?, R> method) {
        return method.toBuilder(ENCODED, method.getResponseMarshaller()).build();
    }

    /** Returns all the bytes of a response. */
    public static byte[] readFully(InputStream response) {
        try {
            // gRPC knows the length, unless the server compressed the response.
            byte[] bytes =
                    response instanceof KnownLength
                            ? new byte[response.available()]
                            : response.readAllBytes();
            response.readNBytes(bytes, 0, bytes.length);
            return bytes;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the method for encoded requests and the bytes of their responses. */
    public static MethodDescriptor<WireRequest, byte[]> raw(MethodDescriptor<?, ?> method) {
        return method.toBuilder(ENCODED, responses(WireMethods::readFully)).build();
    }

    /** Returns the method with each response passed to {@code parser}, on an I/O thread. */
    public static <Q, R> MethodDescriptor<Q, R> parsedBy(
            MethodDescriptor<Q, ?> method, Function<InputStream, R> parser) {
        return method.toBuilder(method.getRequestMarshaller(), responses(parser)).build();
    }

    private static <R> Marshaller<R> responses(Function<InputStream, R> parser) {
        return new Marshaller<>() {
            @Override
            public InputStream stream(R response) {
                throw new UnsupportedOperationException("Responses are only received");
            }

            @Override
            public R parse(InputStream stream) {
                return parser.apply(stream);
            }
        };
    }
}
