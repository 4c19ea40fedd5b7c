package io.github.flink.gcp.connector.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.Test;

class DemoITCase {
    @Test
    void itEndsWithWhatArrivedWhere() throws Exception {
        ByteArrayOutputStream output = new ByteArrayOutputStream();

        Demo.run(new PrintStream(output, true, UTF_8));

        assertThat(output.toString(UTF_8).replaceAll(" +", " ").lines())
                .endsWith(
                        " Pub/Sub 4 messages read such as /cart",
                        " Cloud Tasks 4 calls handled such as POST /visits with body /cart",
                        " BigQuery 4 rows such as {page=/cart, length=5}",
                        " Bigtable 4 rows such as /cart=5");
    }
}
