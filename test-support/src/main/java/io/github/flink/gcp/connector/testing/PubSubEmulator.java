package io.github.flink.gcp.connector.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Google's Pub/Sub emulator in a process of its own. A test that needs it skips without it. */
public final class PubSubEmulator implements AutoCloseable {
    private static final Path GCLOUD_FOLDER =
            Path.of("/usr/lib/google-cloud-sdk/platform/pubsub-emulator/lib");

    private final Process process;
    private final int port = Processes.freePort();

    public PubSubEmulator() throws IOException {
        Path folder =
                Path.of(
                        System.getenv()
                                .getOrDefault("PUBSUB_EMULATOR_LIB", GCLOUD_FOLDER.toString()));
        assumeTrue(Files.isDirectory(folder), "Google's Pub/Sub emulator is not in " + folder);
        try (Stream<Path> files = Files.list(folder)) {
            String jar =
                    files.map(Path::toString)
                            .filter(name -> name.endsWith("-all.jar"))
                            .findFirst()
                            .orElseThrow();
            process =
                    new ProcessBuilder(
                                    Processes.tool("java"),
                                    "-jar",
                                    jar,
                                    "--host=127.0.0.1",
                                    "--port=" + port)
                            .redirectErrorStream(true)
                            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                            .start();
        }
        Processes.awaitPort(port);
    }

    public String endpoint() {
        return "127.0.0.1:" + port;
    }

    @Override
    public void close() {
        process.destroyForcibly();
    }
}
