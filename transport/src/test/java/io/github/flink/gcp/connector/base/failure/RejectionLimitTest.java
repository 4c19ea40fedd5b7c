package io.github.flink.gcp.connector.base.failure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RejectionLimitTest {
    private static final Option<Integer> OPTION = RejectionLimit.createOption("limit");
    private static final int MAX_RUN_LENGTH = 5;

    @Test
    void failsExactlyWhenInputHasLongerRunWhateverTheOrderOfReports() {
        Random random = new Random(1);
        Settings settings = Settings.forBuilder();
        settings.set(OPTION, MAX_RUN_LENGTH);
        for (int round = 0; round < 2000; round++) {
            int restoredRunLength = random.nextInt(MAX_RUN_LENGTH + 1);
            String input =
                    random.ints(30, 0, 2)
                            .mapToObj(bit -> bit == 0 ? "." : "x")
                            .collect(Collectors.joining());
            String history = "x".repeat(restoredRunLength) + input;
            List<Integer> reports =
                    new ArrayList<>(
                            IntStream.range(0, 30)
                                    .filter(i -> input.charAt(i) == 'x')
                                    .boxed()
                                    .toList());
            Collections.shuffle(reports, random);
            RejectionLimit limit = new RejectionLimit(settings, OPTION, true);
            limit.restoreTrailingRun(restoredRunLength);

            Throwable failure =
                    catchThrowable(() -> {
                        for (int sequenceNumber : reports) {
                            limit.addRejection(
                                    sequenceNumber, "Bad", new BadRecordException("bad"));
                        }
                    });

            assertThat(failure != null)
                    .as(history)
                    .isEqualTo(history.contains("x".repeat(MAX_RUN_LENGTH + 1)));
            if (failure == null) {
                assertThat(limit.getTrailingRunLength(30)).isEqualTo(29 - input.lastIndexOf('.'));
            }
        }
    }
}
