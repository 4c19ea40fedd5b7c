package io.github.flink.gcp.connector.pubsub;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import java.util.Random;

/** Valid messages of every shape. */
public final class RandomMessages {
    private static final int[] CODE_POINTS = "aZ9 é€😀\0".codePoints().toArray();

    private RandomMessages() {}

    public static PubsubMessage next(Random random) {
        byte[] data = new byte[random.nextInt(1 << random.nextInt(16))];
        random.nextBytes(data);
        PubsubMessage.Builder message =
                PubsubMessage.newBuilder()
                        .setData(ByteString.copyFrom(data))
                        .setOrderingKey(text(random, 256));
        for (int left = random.nextInt(4) + (data.length == 0 ? 1 : 0); left > 0; left--) {
            message.putAttributes("k" + text(random, 60), text(random, 256));
        }
        return message.build();
    }

    private static String text(Random random, int longest) {
        int length = random.nextBoolean() ? 0 : random.nextInt(longest);
        return new String(
                random.ints(length, 0, CODE_POINTS.length).map(i -> CODE_POINTS[i]).toArray(),
                0,
                length);
    }
}
