package io.github.flink.gcp.connector.transport;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class MemoryShareTest {
    @Test
    void membersDivideThePoolWhileTheyAreOpen() {
        try (MemoryShare first = new MemoryShare(MemoryShare.Pool.SENT)) {
            long alone = first.bytes();
            MemoryShare second = new MemoryShare(MemoryShare.Pool.SENT);
            assertThat(first.bytes()).isEqualTo(alone / 2);

            second.close();
            second.close();
            assertThat(first.bytes()).isEqualTo(alone);
        }
        assertThat(System.getProperty("flink-gcp.memory-share.sent")).isNull();
    }
}
