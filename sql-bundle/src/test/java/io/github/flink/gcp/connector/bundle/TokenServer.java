package io.github.flink.gcp.connector.bundle;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import io.github.flink.gcp.connector.testing.GeneratedCertificate;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The token endpoint of a workload identity federation. A token is the time at which it expires.
 */
final class TokenServer implements AutoCloseable {
    private final HttpsServer server;
    final AtomicInteger issued = new AtomicInteger();
    final AtomicInteger refused = new AtomicInteger();

    /**
     * Google's auth library renews a token 225 s before its end, and stops using it 180 s before.
     */
    volatile int lifetimeSeconds = 235;

    volatile boolean failing;

    TokenServer(GeneratedCertificate certificate) throws Exception {
        server = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(certificate.server()));
        server.createContext(
                "/token",
                call -> {
                    boolean fails = failing;
                    (fails ? refused : issued).incrementAndGet();
                    byte[] body =
                            (fails
                                            ? "{\"error\": \"temporarily_unavailable\"}"
                                            : """
                                            {"access_token": "%d", "expires_in": %d, "token_type": "Bearer", "issued_token_type": "urn:ietf:params:oauth:token-type:access_token"}\
                                            """
                                                    .formatted(
                                                            System.currentTimeMillis()
                                                                    + 1000L * lifetimeSeconds,
                                                            lifetimeSeconds))
                                    .getBytes(UTF_8);
                    call.getRequestBody().readAllBytes();
                    call.getResponseHeaders().add("Content-Type", "application/json");
                    call.sendResponseHeaders(fails ? 503 : 200, body.length);
                    call.getResponseBody().write(body);
                    call.close();
                });
        server.start();
    }

    static boolean isValid(String authorization) {
        return authorization.matches("Bearer \\d+")
                && Long.parseLong(authorization.substring("Bearer ".length()))
                        > System.currentTimeMillis();
    }

    Path writeCredentials(Path folder) throws IOException {
        return Files.writeString(
                folder.resolve("federation.json"),
                """
                {"type": "external_account", "audience": "generated", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
                 "token_url": "https://127.0.0.1:%d/token", "credential_source": {"file": "%s"}}\
                """
                        .formatted(
                                server.getAddress().getPort(),
                                Files.writeString(folder.resolve("subject"), "generated")));
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
