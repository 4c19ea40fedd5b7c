package io.github.flink.gcp.connector.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.util.Base64;

/** A service-account key that is worth nothing anywhere. */
public record GeneratedKey(KeyPair pair) {
    public static final String ACCOUNT = "flink@acme.example";

    public static GeneratedKey create() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
        generator.initialize(2048);
        return new GeneratedKey(generator.generateKeyPair());
    }

    @CanIgnoreReturnValue
    public Path writeTo(Path file) throws IOException {
        return Files.writeString(
                file,
                """
                {"type": "service_account", "client_id": "1", "client_email": "%s",
                 "private_key_id": "1", "token_uri": "https://localhost:1/token",
                 "private_key": "-----BEGIN PRIVATE KEY-----\\n%s\\n-----END PRIVATE KEY-----\\n"}
                """
                        .formatted(
                                ACCOUNT,
                                Base64.getEncoder()
                                        .encodeToString(pair.getPrivate().getEncoded())));
    }

    /** Returns the claims of an authorization header, having checked that this key signed them. */
    public String verifiedClaims(String header) throws GeneralSecurityException {
        String[] parts = header.replace("Bearer ", "").split("\\.", 3);
        Signature signature = Signature.getInstance("SHA256withRSA");
        signature.initVerify(pair.getPublic());
        signature.update((parts[0] + "." + parts[1]).getBytes(UTF_8));
        if (!signature.verify(Base64.getUrlDecoder().decode(parts[2]))) {
            throw new GeneralSecurityException("Another key signed the token");
        }
        return new String(Base64.getUrlDecoder().decode(parts[1]), UTF_8);
    }
}
