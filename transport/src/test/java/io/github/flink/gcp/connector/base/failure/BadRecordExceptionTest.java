package io.github.flink.gcp.connector.base.failure;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BadRecordExceptionTest {
    private static Exception thrownThrough(String... classes) {
        Exception error = new IOException("the secret payload");
        error.setStackTrace(
                Stream.concat(
                                Stream.of(classes),
                                Stream.of(
                                        FailJob.class.getName(),
                                        "org.apache.flink.runtime.taskmanager.Task"))
                        .map(name -> new StackTraceElement(name, "run", null, 1))
                        .toArray(StackTraceElement[]::new));
        return error;
    }

    @Test
    void whatALibraryThrowsInsideAFlinkFormatLosesItsMessage() {
        Exception error =
                thrownThrough(
                        "org.apache.avro.io.BinaryDecoder",
                        "org.apache.flink.formats.avro.AvroDeserializationSchema");

        assertThat(BadRecordException.loggable(error))
                .hasMessageContaining("java.io.IOException")
                .hasMessageNotContaining("secret")
                .hasNoCause();
    }

    @Test
    void whatTheUsersOwnSchemaThrowsIsKept() {
        Exception error = thrownThrough("com.acme.InvoiceJson");

        assertThat(BadRecordException.loggable(error)).isSameAs(error);
    }
}
