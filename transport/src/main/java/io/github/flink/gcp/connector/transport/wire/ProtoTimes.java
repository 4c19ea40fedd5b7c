package io.github.flink.gcp.connector.transport.wire;

import com.google.protobuf.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoField;
import org.apache.flink.annotation.Internal;

/**
 * Converts between protobuf's times and the JDK's. Its own helpers would bring a jar of JSON code.
 */
@Internal
public final class ProtoTimes {
    private ProtoTimes() {}

    public static Timestamp toProto(Instant time) {
        return Timestamp.newBuilder()
                .setSeconds(time.getEpochSecond())
                .setNanos(time.get(ChronoField.NANO_OF_SECOND))
                .build();
    }

    public static com.google.protobuf.Duration toProto(Duration span) {
        return com.google.protobuf.Duration.newBuilder()
                .setSeconds(span.toSeconds())
                .setNanos(span.toNanosPart())
                .build();
    }

    public static Instant of(Timestamp time) {
        return Instant.ofEpochSecond(time.getSeconds(), time.getNanos());
    }

    public static Duration of(com.google.protobuf.Duration span) {
        return Duration.ofSeconds(span.getSeconds(), span.getNanos());
    }

    /** Reads the fields of an encoded {@link Timestamp}. */
    public static Instant read(WireReader fields) {
        long seconds = 0;
        int nanos = 0;
        while (fields.next()) {
            if (fields.field() == Timestamp.SECONDS_FIELD_NUMBER) {
                seconds = fields.number();
            } else if (fields.field() == Timestamp.NANOS_FIELD_NUMBER) {
                nanos = (int) fields.number();
            }
        }
        return Instant.ofEpochSecond(seconds, nanos);
    }
}
