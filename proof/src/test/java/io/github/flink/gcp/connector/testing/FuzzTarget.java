package io.github.flink.gcp.connector.testing;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/**
 * A decoder that must answer any bytes with a result or a clean error, in memory that follows their
 * length. The build mutates its samples at random. Jazzer calls {@link #fuzzerTestOneInput} on the
 * class named by {@code -Dtarget}, and starts from the samples that the build has written.
 */
public abstract class FuzzTarget {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static FuzzTarget chosen;

    /** Returns valid inputs. */
    protected abstract List<byte[]> samples() throws Exception;

    protected abstract void decode(byte[] input) throws Exception;

    public static void fuzzerTestOneInput(byte[] input) throws Exception {
        if (chosen == null) {
            var constructor =
                    Class.forName(System.getProperty("target"))
                            .asSubclass(FuzzTarget.class)
                            .getDeclaredConstructor();
            constructor.setAccessible(true);
            chosen = constructor.newInstance();
        }
        chosen.check(input);
    }

    private void check(byte[] input) throws Exception {
        // The first run of a path also pays for loading its classes.
        long limit = (1 << 20) + 2000L * input.length;
        long first = allocatedBy(input);
        if (first > limit && allocatedBy(input) > limit) {
            throw new AssertionError("Too much memory for " + HexFormat.of().formatHex(input));
        }
    }

    private long allocatedBy(byte[] input) {
        long before = THREADS.getCurrentThreadAllocatedBytes();
        try {
            decode(input.clone());
        } catch (Exception e) {
            boolean clean =
                    e instanceof IOException
                            || e instanceof UncheckedIOException
                            || e instanceof IllegalArgumentException;
            if (!clean || e.getMessage() == null) {
                throw new AssertionError(
                        "No clean error for " + HexFormat.of().formatHex(input), e);
            }
        }
        return THREADS.getCurrentThreadAllocatedBytes() - before;
    }

    @Test
    void mutatedSamplesGiveAResultOrACleanError() throws Exception {
        Path corpus = Files.createDirectories(Path.of("target", "corpus", getClass().getName()));
        Random random = new Random(1);
        List<byte[]> samples = samples();
        for (byte[] sample : samples) {
            decode(sample.clone());
            Files.write(corpus.resolve("sample-" + samples.indexOf(sample)), sample);
            for (int run = 0; run < 10_000 / samples.size(); run++) {
                byte[] input =
                        Arrays.copyOf(
                                sample,
                                random.nextInt(4) == 0
                                        ? 1 + random.nextInt(sample.length)
                                        : sample.length);
                for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
                    int at = random.nextInt(input.length);
                    Arrays.fill(
                            input,
                            at,
                            Math.min(input.length, at + (random.nextInt(8) == 0 ? 4 : 1)),
                            (byte) random.nextInt(256));
                }
                check(input);
            }
        }
    }
}
