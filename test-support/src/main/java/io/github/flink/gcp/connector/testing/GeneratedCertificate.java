package io.github.flink.gcp.connector.testing;

import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Map;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** A certificate for the loopback address, in a store that serves as the trust store too. */
public record GeneratedCertificate(Path store) {
    public static final String PASSWORD = "generated";

    public static GeneratedCertificate writeTo(Path store) throws Exception {
        Processes.run(
                Processes.tool("keytool"),
                "-genkeypair",
                "-keyalg",
                "EC",
                "-dname",
                "CN=fake",
                "-ext",
                "SAN=ip:127.0.0.1",
                "-keystore",
                store.toString(),
                "-storepass",
                PASSWORD);
        return new GeneratedCertificate(store);
    }

    public KeyManager[] keys() throws Exception {
        KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(
                KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray()),
                PASSWORD.toCharArray());
        return keys.getKeyManagers();
    }

    public SSLContext server() throws Exception {
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(keys(), null, null);
        return tls;
    }

    /** Returns the system properties with which a JVM trusts this certificate, and no other. */
    public Map<String, String> trust() {
        return Map.of(
                "javax.net.ssl.trustStore",
                store.toString(),
                "javax.net.ssl.trustStorePassword",
                PASSWORD);
    }
}
