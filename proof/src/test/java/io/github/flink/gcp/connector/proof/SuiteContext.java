package io.github.flink.gcp.connector.proof;

import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.connector.testframe.external.ExternalContext;

/** A fake of its own for each test of Flink's suites. */
abstract class SuiteContext implements ExternalContext, ResultTypeQueryable<String> {
    final FakeGoogleCloud cloud;
    private final String name;

    SuiteContext(String name) {
        this.name = name;
        try {
            this.cloud = FakeGoogleCloud.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns distinct texts in ascending order. */
    static List<String> texts(int split, long seed) {
        return IntStream.range(0, 200)
                .mapToObj(i -> "%d-%x-%03d".formatted(split, seed, i))
                .toList();
    }

    @Override
    public TypeInformation<String> getProducedType() {
        return Types.STRING;
    }

    @Override
    public List<URL> getConnectorJarPaths() {
        return List.of();
    }

    @Override
    public void close() {
        cloud.close();
    }

    @Override
    public String toString() {
        return name;
    }
}
