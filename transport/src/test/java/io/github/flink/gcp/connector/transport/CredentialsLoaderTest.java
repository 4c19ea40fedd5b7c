package io.github.flink.gcp.connector.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.api.client.http.LowLevelHttpRequest;
import com.google.api.client.http.LowLevelHttpResponse;
import com.google.api.client.testing.http.MockHttpTransport;
import com.google.api.client.testing.http.MockLowLevelHttpRequest;
import com.google.api.client.testing.http.MockLowLevelHttpResponse;
import com.google.common.base.Throwables;
import io.github.flink.gcp.connector.testing.GeneratedKey;
import io.grpc.Status;
import java.io.IOException;
import java.net.SocketException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every HTTP request ends in the mock below. */
class CredentialsLoaderTest {
    private static final URI SERVICE = URI.create("https://localhost/service");

    @TempDir Path folder;
    private final List<String> requests = new ArrayList<>();
    private int httpStatus = 200;
    private final CredentialsLoader loader = new CredentialsLoader(TokenEndpoint::new);

    private final class TokenEndpoint extends MockHttpTransport {
        @Override
        public LowLevelHttpRequest buildRequest(String method, String url) {
            requests.add(url);
            return new MockLowLevelHttpRequest() {
                @Override
                public LowLevelHttpResponse execute() throws IOException {
                    if (httpStatus == 0) {
                        throw new SocketException("Connection reset");
                    }
                    return new MockLowLevelHttpResponse()
                            .setStatusCode(httpStatus)
                            .setContentType("application/json")
                            .setContent(
                                    """
                                    {"access_token": "federated", "expires_in": 3600, "token_type": "Bearer",
                                     "issued_token_type": "t", "accessToken": "impersonated",
                                     "expireTime": "2999-01-01T00:00:00Z", "error": "e"}\
                                    """);
                }
            };
        }
    }

    private Map<String, List<String>> headers(Path file, String account, String quota)
            throws IOException {
        return loader.load(
                        ConnectionSettings.secure(
                                "localhost:1", Objects.toString(file, null), account, quota))
                .getRequestMetadata(SERVICE);
    }

    private Path key() throws Exception {
        return GeneratedKey.create().writeTo(folder.resolve("key.json"));
    }

    private Path federation() throws IOException {
        Path token = Files.writeString(folder.resolve("token"), "subject");
        return Files.writeString(
                folder.resolve("federation.json"),
                """
                {"type": "external_account", "audience": "pool", "token_url": "https://localhost/sts",
                 "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
                 "credential_source": {"file": "%s"}}\
                """
                        .formatted(token));
    }

    @Test
    void aKeySignsItsOwnTokenAndNamesTheQuotaProjectOnce() throws Exception {
        GeneratedKey key = GeneratedKey.create();
        var headers = headers(key.writeTo(folder.resolve("key.json")), null, "billing");

        assertThat(key.verifiedClaims(headers.get("Authorization").get(0)))
                .contains("auth/cloud-platform");
        assertThat(headers.get("x-goog-user-project")).containsExactly("billing");
        assertThat(requests).isEmpty();
    }

    @Test
    void withoutAFileTheDefaultCredentialsApply() throws Exception {
        String path = System.getenv("GOOGLE_APPLICATION_CREDENTIALS");
        assumeTrue(
                path != null && path.endsWith("target/default-credentials.json"),
                "Needs Maven's environment");
        GeneratedKey key = GeneratedKey.create();
        key.writeTo(Path.of(path));

        assertThat(key.verifiedClaims(headers(null, null, null).get("Authorization").get(0)))
                .contains(GeneratedKey.ACCOUNT);
    }

    @Test
    void aFederationFileExchangesItsToken() throws Exception {
        assertThat(headers(federation(), null, null).get("Authorization"))
                .containsExactly("Bearer federated");
    }

    @Test
    void impersonationActsAsTheOtherAccount() throws Exception {
        var headers = headers(key(), "other@acme.example", "billing");

        assertThat(headers.get("Authorization")).containsExactly("Bearer impersonated");
        assertThat(headers.get("x-goog-user-project")).containsExactly("billing");
        assertThat(requests)
                .anyMatch(url -> url.endsWith("other@acme.example:generateAccessToken"));
    }

    @ParameterizedTest
    @CsvSource({"0,true", "429,true", "502,true", "400,false", "403,false"})
    void anOutageOfATokenEndpointIsTransientAndARefusalIsNot(int status, boolean retried)
            throws Exception {
        httpStatus = status;
        Path key = key();
        for (Throwable error :
                List.of(
                        catchThrowable(() -> headers(key, "other@acme.example", null)),
                        catchThrowable(() -> headers(federation(), null, null)))) {
            assertThat(Outcome.of(Status.UNAUTHENTICATED.withCause(error)).isTransient())
                    .as(Throwables.getStackTraceAsString(error))
                    .isEqualTo(retried);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "hunter2",
                "{\"hunter2\": ",
                "[\"hunter2\"]",
                "{\"type\": \"hunter2\"}",
                "{\"type\": \"service_account\", \"private_key\": \"hunter2\"}"
            })
    void aBadFileIsNamedButNeverQuoted(String content) throws Exception {
        Path file = Files.writeString(folder.resolve("bad.json"), content);

        assertThat(
                        Throwables.getStackTraceAsString(
                                catchThrowable(() -> headers(file, null, null))))
                .contains(file.toString())
                .doesNotContain("hunter2");
    }

    @Test
    void aKeyOfAnotherUniverseIsRefused() throws Exception {
        Path key = key();
        Files.writeString(
                key,
                Files.readString(key).replace("{", "{\"universe_domain\": \"other.example\","));

        assertThatThrownBy(() -> headers(key, null, null)).hasMessageContaining("other.example");
    }
}
