package io.github.flink.gcp.connector.transport;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.rpc.ErrorInfo;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OutcomeTest {
    @ParameterizedTest
    @CsvSource({
        "The StreamingPull stream closed for an expected reason and should be recreated, false",
        "Network closed for unknown reason, true",
        "RST_STREAM closed stream, true"
    })
    void aStreamThatTheServiceEndsIsNoLostConnection(String description, boolean lost) {
        assertThat(Outcome.of(Status.UNAVAILABLE.withDescription(description)).isConnectionLoss())
                .isEqualTo(lost);
    }

    @Test
    void errorInfoIsPartOfTheText() {
        StatusRuntimeException error =
                Rpc.error(
                        Status.Code.PERMISSION_DENIED,
                        "no",
                        ErrorInfo.newBuilder()
                                .setReason("SERVICE_DISABLED")
                                .putMetadata("a", "b")
                                .build());

        assertThat(new Outcome(error.getStatus(), error.getTrailers()).asFailure("write", "a.role"))
                .hasMessageContainingAll(
                        "Cannot write", "It needs a.role", "SERVICE_DISABLED", "a=b");
    }

    @Test
    void detailsThatDoNotParseAreIgnored() {
        Metadata trailers = new Metadata();
        trailers.put(
                Metadata.Key.of("grpc-status-details-bin", Metadata.BINARY_BYTE_MARSHALLER),
                new byte[] {-1});

        assertThat(new Outcome(Status.NOT_FOUND, trailers)).hasToString("NOT_FOUND");
    }
}
