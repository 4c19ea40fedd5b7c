package io.github.flink.gcp.connector.base.failure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.base.Throwables;
import com.sun.net.httpserver.HttpServer;
import io.grpc.Status;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.MalformedURLException;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.List;
import org.junit.jupiter.api.Test;

class EnvironmentErrorsTest {
    /** Has the simple name and the message of the schema registry client's exception. */
    private static final class RestClientException extends Exception {
        private static final long serialVersionUID = 1L;

        RestClientException(int errorCode) {
            super("Failed; error code: " + errorCode);
        }
    }

    private static Throwable check(Throwable cause) {
        return catchThrowable(() ->
                EnvironmentErrors.throwIfPresent(
                        new IOException("hunter2", new IllegalStateException("hunter2", cause)),
                        "read it"));
    }

    @Test
    void throwsForErrorOrNetworkFailureWithoutOuterMessages() {
        for (Throwable cause :
                List.of(
                        new OutOfMemoryError(),
                        new StackOverflowError(),
                        new ConnectException(),
                        new SocketTimeoutException(),
                        new UnknownHostException(),
                        Status.UNAVAILABLE.asRuntimeException(),
                        new RestClientException(50001),
                        new RestClientException(401))) {
            assertThat(check(cause)).cause().isSameAs(cause);
            assertThat(Throwables.getStackTraceAsString(check(cause))).doesNotContain("hunter2");
        }
    }

    @Test
    void throwsForErrorStatusOfJdkHttpClient() throws IOException {
        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> exchange.sendResponseHeaders(503, -1));
        server.start();
        try {
            URI uri = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
            assertThat(check(catchThrowable(() -> uri.toURL().openStream().close())))
                    .hasMessageContaining("not at fault");
        } finally {
            server.stop(0);
        }
    }

    @Test
    void ignoresFailuresThatDependOnRecord() {
        assertThat(
                        List.of(
                                new EOFException(),
                                new NumberFormatException(),
                                new MalformedURLException(),
                                new RestClientException(40403)))
                .allSatisfy(cause -> assertThat(check(cause)).isNull());
    }
}
