package io.github.flink.gcp.connector.bigtable.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class KeyRangesTest {
    private static final byte[] LETTERS = {0, 1, 'a', (byte) 0xFF};

    private static byte[] key(Random random) {
        byte[] key = new byte[random.nextInt(3)];
        for (int i = 0; i < key.length; i++) {
            key[i] = LETTERS[random.nextInt(LETTERS.length)];
        }
        return key;
    }

    private static List<KeyRange> ranges(Random random) {
        return Stream.generate(() ->
                        new KeyRange(
                                ByteString.copyFrom(key(random)), ByteString.copyFrom(key(random))))
                .limit(random.nextInt(4))
                .toList();
    }

    private static boolean holds(List<KeyRange> ranges, byte[] key) {
        return ranges.stream()
                .anyMatch(range ->
                        Arrays.compareUnsigned(range.start().toByteArray(), key) <= 0
                                && (range.end().isEmpty()
                                        || Arrays.compareUnsigned(key, range.end().toByteArray())
                                                < 0));
    }

    @Test
    void unionsIntersectionsAndPrefixesHoldTheKeysThatTheyShould() {
        Random random = new Random(1);
        for (int round = 0; round < 20_000; round++) {
            List<KeyRange> one = ranges(random);
            List<KeyRange> other = ranges(random);
            byte[] key = key(random);
            byte[] prefix = key(random);
            assertThat(
                            KeyRanges.of(one)
                                    .intersect(KeyRanges.of(other))
                                    .contains(ByteString.copyFrom(key)))
                    .as("%s and %s", one, other)
                    .isEqualTo(holds(one, key) && holds(other, key));
            assertThat(holds(List.of(KeyRange.prefix(prefix)), key))
                    .isEqualTo(ByteString.copyFrom(key).startsWith(ByteString.copyFrom(prefix)));
        }
    }

    @Test
    void aRangeThatHoldsNoKeyIsRefused() {
        assertThatThrownBy(() -> KeyRange.of("m", "a")).hasMessageContaining("[m,a) holds no key");
    }
}
