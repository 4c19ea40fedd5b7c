package io.github.flink.gcp.connector.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.api.client.http.javanet.NetHttpTransport;
import com.google.auth.http.HttpTransportFactory;
import com.google.auth.oauth2.ExternalAccountCredentials;
import com.google.auth.oauth2.GoogleCredentials;
import com.google.auth.oauth2.ImpersonatedCredentials;
import com.google.auth.oauth2.ServiceAccountCredentials;
import com.google.auth.oauth2.UserCredentials;
import com.google.gson.JsonElement;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Turns connection settings into credentials, on the machine that makes the calls. */
final class CredentialsLoader {
    private static final List<String> SCOPES =
            List.of("https://www.googleapis.com/auth/cloud-platform");
    private static final int MAX_FILE_BYTES = 1 << 20;

    private final HttpTransportFactory http;

    CredentialsLoader() {
        this(NetHttpTransport::new);
    }

    CredentialsLoader(HttpTransportFactory http) {
        this.http = http;
    }

    GoogleCredentials load(ConnectionSettings settings) throws IOException {
        GoogleCredentials credentials =
                settings.credentialsFile == null
                        ? GoogleCredentials.getApplicationDefault(http)
                        : fromFile(settings.credentialsFile);
        credentials = credentials.createScoped(SCOPES);
        if (credentials instanceof ServiceAccountCredentials) {
            ServiceAccountCredentials key = (ServiceAccountCredentials) credentials;
            requireSameUniverse(key);
            // A self-signed token needs no token endpoint that could be down.
            credentials = key.createWithUseJwtAccessWithScope(true);
        }
        if (settings.impersonatedAccount != null) {
            credentials =
                    ImpersonatedCredentials.newBuilder()
                            .setSourceCredentials(credentials)
                            .setTargetPrincipal(settings.impersonatedAccount)
                            .setScopes(SCOPES)
                            .setHttpTransportFactory(http)
                            .build();
        }
        return settings.quotaProject == null
                ? credentials
                : credentials.createWithQuotaProject(settings.quotaProject);
    }

    private GoogleCredentials fromFile(String path) throws IOException {
        byte[] json;
        try (InputStream file = Files.newInputStream(Path.of(path))) {
            json = file.readNBytes(MAX_FILE_BYTES);
        } catch (IOException e) {
            throw new IOException(
                    "Cannot read the credentials file "
                            + path
                            + ". It must exist on every TaskManager and on the JobManager.",
                    e);
        }
        String type = typeOf(json);
        InputStream content = new ByteArrayInputStream(json);
        try {
            switch (type) {
                case "service_account" -> {
                    return ServiceAccountCredentials.fromStream(content, http);
                }
                case "external_account" -> {
                    return ExternalAccountCredentials.fromStream(content, http);
                }
                case "impersonated_service_account" -> {
                    return ImpersonatedCredentials.fromStream(content, http);
                }
                case "authorized_user" -> {
                    return UserCredentials.fromStream(content, http);
                }
                default -> {}
            }
        } catch (IOException | RuntimeException e) {
            throw new IOException("Invalid " + type + " credentials in " + path + ": " + e, e);
        }
        throw new IOException(
                "Invalid credentials file "
                        + path
                        + ": expected JSON whose \"type\" is service_account, external_account,"
                        + " impersonated_service_account or authorized_user.");
    }

    private static String typeOf(byte[] json) {
        try {
            JsonElement type =
                    JsonParser.parseString(new String(json, UTF_8)).getAsJsonObject().get("type");
            return type != null && type.isJsonPrimitive() ? type.getAsString() : "";
        } catch (JsonParseException | IllegalStateException notAnObject) {
            // The parser's message may quote the file, which is a secret.
            return "";
        }
    }

    private static void requireSameUniverse(ServiceAccountCredentials key) throws IOException {
        if (!key.getUniverseDomain().equals(ConnectionSettings.universe())) {
            throw new IOException(
                    String.format(
                            "The credentials belong to the universe %s, not to %s. Set the"
                                    + " environment variable GOOGLE_CLOUD_UNIVERSE_DOMAIN.",
                            key.getUniverseDomain(), ConnectionSettings.universe()));
        }
    }
}
