package io.github.flink.gcp.connector.bigtable;

import com.google.common.base.Ascii;
import com.google.protobuf.ByteString;
import com.google.protobuf.TextFormat;
import org.apache.flink.annotation.Internal;

/** Shows row keys and qualifiers in messages. */
@Internal
public final class Printable {
    private static final int LONGEST = 300;

    private Printable() {}

    /** Returns the bytes with all but printable ASCII escaped, cut to a readable length. */
    public static String of(byte[] bytes) {
        return Ascii.truncate(
                TextFormat.escapeBytes(
                        ByteString.copyFrom(bytes, 0, Math.min(bytes.length, LONGEST + 1))),
                LONGEST,
                "...");
    }
}
