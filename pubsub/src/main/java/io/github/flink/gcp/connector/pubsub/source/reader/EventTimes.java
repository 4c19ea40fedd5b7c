package io.github.flink.gcp.connector.pubsub.source.reader;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.pubsub.source.PubSubSourceOptions;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;

/** Reads a message's event time from an attribute. */
final class EventTimes {
    private static final long YEAR_1 = Instant.parse("0001-01-01T00:00:00Z").toEpochMilli();
    private static final long YEAR_9999 = Instant.parse("9999-12-31T23:59:59.999Z").toEpochMilli();

    private final String name;
    private final byte[] key;

    EventTimes(String name) {
        this.name = name;
        this.key = name.getBytes(UTF_8);
    }

    void apply(IncomingMessage message) {
        WireReader value = message.attribute(key);
        if (value != null) {
            long millis = parse(value.string().strip());
            if (PubSubSourceOptions.isLikelyEpochSeconds(millis)) {
                throw new BadRecordException(
                        "its attribute '"
                                + name
                                + "' must be in epoch milliseconds, but looks like seconds");
            }
            message.setEventMillis(millis);
        }
    }

    private long parse(String text) {
        try {
            long millis =
                    text.indexOf(':') < 0
                            ? Long.parseLong(text)
                            : OffsetDateTime.parse(text.replace(' ', 'T'))
                                    .toInstant()
                                    .toEpochMilli();
            checkArgument(millis >= YEAR_1 && millis <= YEAR_9999);
            return millis;
        } catch (IllegalArgumentException | DateTimeException | ArithmeticException e) {
            throw new BadRecordException(
                    "its attribute '"
                            + name
                            + "' is no time of the years 1 to 9999 in epoch milliseconds or RFC 3339");
        }
    }
}
