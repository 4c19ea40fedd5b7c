package io.github.flink.gcp.connector.base.format;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Shorts;
import java.util.List;

/** Divides a payload into parts of which a format reads all. It validates nothing. */
interface PayloadSplitter {
    /** May return {@code payload} itself as the only part. */
    List<byte[]> split(byte[] payload);

    /** Flink's parsers accept UTF-16, in which a byte of any character may equal a delimiter. */
    static byte[] transcodeToUtf8(byte[] payload) {
        if (payload.length < 2 || (payload[0] > 0 && payload[1] != 0)) {
            return payload;
        }
        int firstUnit = Shorts.fromBytes(payload[0], payload[1]) & 0xFFFF;
        if (payload[0] == 0 || firstUnit == 0xFEFF || firstUnit == 0xFFFE) {
            return new String(payload, UTF_16).getBytes(UTF_8);
        }
        return payload[1] == 0 ? new String(payload, UTF_16LE).getBytes(UTF_8) : payload;
    }
}
