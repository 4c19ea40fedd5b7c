package io.github.flink.gcp.connector.bigquery.sink.columns;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.Random;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class TimeTextsTest {
    private static Object outcome(Supplier<Object> parsing) {
        try {
            return parsing.get();
        } catch (DateTimeException e) {
            return "refused";
        }
    }

    @Test
    void theCommonestFormMeansWhatItDoesToTheJdk() {
        Random random = new Random(1);
        int accepted = 0;
        for (int i = 0; i < 5000; i++) {
            String date =
                    String.format(
                            Locale.ROOT,
                            "%04d-%02d-%02d",
                            random.nextInt(10_000),
                            random.nextInt(14),
                            random.nextInt(33));
            String text =
                    String.format(
                                    Locale.ROOT,
                                    "%sT%02d:%02d:%02d.%010d",
                                    date,
                                    random.nextInt(26),
                                    random.nextInt(62),
                                    random.nextInt(62),
                                    random.nextInt(Integer.MAX_VALUE))
                            .substring(0, 19 + random.nextInt(12));
            Object expected = outcome(() -> LocalDateTime.parse(text));
            accepted += expected instanceof LocalDateTime ? 1 : 0;

            assertThat(outcome(() -> TimeTexts.date(date)))
                    .as(date)
                    .isEqualTo(outcome(() -> LocalDate.parse(date)));
            assertThat(outcome(() -> TimeTexts.dateTime(text.replace('T', ' '))))
                    .as(text)
                    .isEqualTo(expected);
            assertThat(outcome(() -> TimeTexts.timestamp(text + "Z")))
                    .as(text)
                    .isEqualTo(outcome(() -> LocalDateTime.parse(text).atOffset(ZoneOffset.UTC)));
        }
        assertThat(accepted).isBetween(1000, 4500);
    }
}
