package io.github.flink.gcp.connector.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.annotation.PublicEvolving;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives each JUnit test its own {@link FakeGoogleCloud}, as a parameter of the test and of its
 * {@code @BeforeEach} methods, and closes it afterwards.
 */
@PublicEvolving
public final class FakeGoogleCloudExtension implements ParameterResolver, AfterEachCallback {
    private static final ExtensionContext.Namespace NAMESPACE =
            ExtensionContext.Namespace.create(FakeGoogleCloudExtension.class);

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext test) {
        return parameter.getParameter().getType() == FakeGoogleCloud.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext test) {
        // JUnit 5 and 6 have no common compute-if-absent method that is not deprecated.
        ExtensionContext.Store store = test.getStore(NAMESPACE);
        FakeGoogleCloud cloud = store.get(FakeGoogleCloud.class, FakeGoogleCloud.class);
        if (cloud == null) {
            cloud = start();
            store.put(FakeGoogleCloud.class, cloud);
        }
        return cloud;
    }

    private static FakeGoogleCloud start() {
        try {
            return FakeGoogleCloud.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void afterEach(ExtensionContext test) {
        FakeGoogleCloud cloud =
                test.getStore(NAMESPACE).remove(FakeGoogleCloud.class, FakeGoogleCloud.class);
        if (cloud != null) {
            cloud.close();
        }
    }
}
