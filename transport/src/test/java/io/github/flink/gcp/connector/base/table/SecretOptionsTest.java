package io.github.flink.gcp.connector.base.table;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SecretOptionsTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    http.headers.Authorization | Bearer hunter2 | http.secret-headers.Authorization
                    http.Header.proxy-authorization | hunter2 | http.secret-headers.proxy-authorization
                    app-engine.headers.Cookie | hunter2 | app-engine.secret-headers.Cookie
                    http.headers.X-Api-Key | hunter2 | http.secret-headers.X-Api-Key
                    http.headers | Accept:text, Authorization:hunter2 | http.secret-headers.Authorization
                    http.headers | X-Auth-Token:hunter2 | http.secret-headers.X-Auth-Token
                    http.url | https://user:hunter2@shop.example | http.secret-headers.Authorization
                    service-account-key-file | {"type":"hunter2"} | not its content
                    service-acount-key | {"private_key":"hunter2"} | not its content
                    """)
    void namesRemedyAndOmitsSecret(String key, String value, String expected) {
        assertThat(SecretOptions.findExposedSecret(Map.of(key, value)))
                .contains(key, expected)
                .doesNotContain("hunter2");
    }

    @Test
    void acceptsMaskedKeysAndOrdinaryValues() {
        assertThat(
                        SecretOptions.findExposedSecret(
                                Map.of(
                                        "http.secret-headers.Authorization", "Bearer abc",
                                        "http.headers.X-Auth-Token", "abc",
                                        "http.headers.Idempotency-Key", "17",
                                        "http.headers", "Accept:text",
                                        "service-account-key-file", "/etc/key.json")))
                .isNull();
    }
}
