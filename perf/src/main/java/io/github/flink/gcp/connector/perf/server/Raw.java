package io.github.flink.gcp.connector.perf.server;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import io.grpc.Drainable;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.Marshaller;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;

/** Methods over plain bytes, so that the server takes as little of the machine as it can. */
final class Raw {
    interface Handler {
        byte[] respond(InputStream request) throws IOException;
    }

    private Raw() {}

    /** Returns the method with each request replaced by the handler's response to it. */
    static MethodDescriptor<byte[], byte[]> method(MethodDescriptor<?, ?> method, Handler handler) {
        return method.toBuilder(bytes(handler), bytes(InputStream::readAllBytes)).build();
    }

    static <Q> MethodDescriptor<Q, byte[]> responses(MethodDescriptor<Q, ?> method) {
        return method.toBuilder(method.getRequestMarshaller(), bytes(InputStream::readAllBytes))
                .build();
    }

    /** Returns how often the field at the end of a path occurs. */
    static int count(InputStream message, int... path) throws IOException {
        return count(CodedInputStream.newInstance(message), path, 0);
    }

    private static int count(CodedInputStream fields, int[] path, int depth) throws IOException {
        int count = 0;
        for (int tag = fields.readTag(); tag != 0; tag = fields.readTag()) {
            boolean onPath = WireFormat.getTagFieldNumber(tag) == path[depth];
            if (onPath && depth + 1 < path.length) {
                int outer = fields.pushLimit(fields.readRawVarint32());
                count += count(fields, path, depth + 1);
                fields.popLimit(outer);
            } else {
                fields.skipField(tag);
                count += onPath ? 1 : 0;
            }
        }
        return count;
    }

    private static Marshaller<byte[]> bytes(Handler parser) {
        return new Marshaller<>() {
            @Override
            public InputStream stream(byte[] value) {
                return new Outgoing(value);
            }

            @Override
            public byte[] parse(InputStream stream) {
                try {
                    return parser.respond(stream);
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
        };
    }

    private static final class Outgoing extends ByteArrayInputStream implements Drainable {
        Outgoing(byte[] bytes) {
            super(bytes);
        }

        @Override
        public int drainTo(OutputStream target) throws IOException {
            return (int) transferTo(target);
        }
    }
}
