package io.github.flink.gcp.connector.base.options;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectionOptionsTest {
    private final Settings settings = Settings.forBuilder();

    @ParameterizedTest
    @CsvSource({
        "' Pubsub.Example ', pubsub.example:443",
        "https://pubsub.example/, pubsub.example:443",
        "[::1]:8443, [::1]:8443"
    })
    void anEndpointWorksAsPeopleTypeIt(String typed, String clean) {
        settings.set(ConnectionOptions.ENDPOINT, typed);

        assertThat(settings.get(ConnectionOptions.ENDPOINT)).isEqualTo(clean);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "localhost",
                "https://localhost:1",
                "localhost:99999",
                "a b:1",
                "unix:/x"
            })
    void aBadEmulatorEndpointIsRefusedByItsBuilderName(String typed) {
        assertThatThrownBy(() -> settings.set(ConnectionOptions.EMULATOR_ENDPOINT, typed))
                .hasMessageContainingAll("Invalid value '" + typed + "'", "emulatorEndpoint(...)");
    }

    @Test
    void aSqlUserIsGivenTheSqlKey() {
        Configuration table = Configuration.fromMap(Map.of("quota-project-id", "a/b"));

        assertThatThrownBy(() -> Settings.ofTable(table, ConnectionOptions.ALL))
                .hasMessageContaining("for 'quota-project'");
    }

    @Test
    void aKeyPastedInPlaceOfItsPathIsRefusedAndNotEchoed() {
        assertThatThrownBy(() ->
                        settings.set(ConnectionOptions.KEY_FILE, "{\"private_key\": \"hunter2\"}"))
                .hasMessageContaining("not its content")
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void credentialsAreNeverSentToAnEmulator() {
        settings.set(ConnectionOptions.EMULATOR_ENDPOINT, "localhost:1");
        settings.set(ConnectionOptions.KEY_FILE, "key.json");

        assertThatThrownBy(() -> ConnectionOptions.validate(settings))
                .hasMessage(
                        "emulatorEndpoint(...) and serviceAccountKeyFile(...) cannot be used together.");
    }
}
