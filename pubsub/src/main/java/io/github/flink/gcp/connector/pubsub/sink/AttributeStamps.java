package io.github.flink.gcp.connector.pubsub.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.jspecify.annotations.Nullable;

/**
 * The id and event time that the sink adds to each message that lacks them. Owned by the task
 * thread.
 */
final class AttributeStamps {
    private static final int RANDOM_BYTES = 12;
    private static final byte[] DIGITS = "0123456789abcdef".getBytes(UTF_8);

    private final @Nullable String idName;
    private final @Nullable String timeName;
    private final byte[] idKey;
    private final byte[] timeKey;
    private final TimestampFormat format;

    /** A random part for this writer, then a counter. */
    private final byte[] id;

    private long count;
    private long lastMillis;
    private byte @Nullable [] lastTime;

    AttributeStamps(Settings settings) {
        idName = settings.get(PubSubSinkOptions.ID_ATTRIBUTE);
        timeName = settings.get(PubSubSinkOptions.TIMESTAMP_ATTRIBUTE);
        idKey = Strings.nullToEmpty(idName).getBytes(UTF_8);
        timeKey = Strings.nullToEmpty(timeName).getBytes(UTF_8);
        format = settings.require(PubSubSinkOptions.TIMESTAMP_FORMAT);
        byte[] random = new byte[RANDOM_BYTES];
        new SecureRandom().nextBytes(random);
        id = Arrays.copyOf(Base64.getUrlEncoder().encode(random), 32);
    }

    /** Returns null if the sink adds nothing. */
    static @Nullable AttributeStamps of(Settings settings) {
        return settings.has(PubSubSinkOptions.ID_ATTRIBUTE)
                        || settings.has(PubSubSinkOptions.TIMESTAMP_ATTRIBUTE)
                ? new AttributeStamps(settings)
                : null;
    }

    /** Returns how many attributes it has appended. */
    int append(Map<String, String> own, SinkWriter.Context record, WireBuffer message) {
        int added = 0;
        if (idName != null && (own.isEmpty() || !own.containsKey(idName))) {
            long number = count++;
            for (int i = 1; i <= 16; i++, number >>>= 4) {
                id[id.length - i] = DIGITS[(int) number & 15];
            }
            message.appendMapEntry(PubsubMessage.ATTRIBUTES_FIELD_NUMBER, idKey, id);
            added++;
        }
        Long millis = timeName == null || own.containsKey(timeName) ? null : record.timestamp();
        // Flink's own sources mark a record without a time by the least value.
        if (millis != null && millis != Long.MIN_VALUE) {
            if (lastTime == null || millis != lastMillis) {
                lastMillis = millis;
                lastTime = format.format(millis).getBytes(UTF_8);
            }
            message.appendMapEntry(PubsubMessage.ATTRIBUTES_FIELD_NUMBER, timeKey, lastTime);
            added++;
        }
        return added;
    }
}
