package io.github.flink.gcp.connector.base.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.base.Throwables;
import io.github.flink.gcp.connector.base.FirstStart;
import io.github.flink.gcp.connector.testing.Stub;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EnumeratorStartupTest {
    private final List<Object[]> asyncCalls = new ArrayList<>();
    private final List<Object> sentEvents = new ArrayList<>();
    private final SplitEnumeratorContext<?> context =
            Stub.answering(
                    SplitEnumeratorContext.class,
                    (method, arguments) ->
                            method.equals("callAsync")
                                    ? asyncCalls.add(arguments)
                                    : sentEvents.add(arguments[1]));

    /** Starts a failing call, and runs it without running its handler. */
    private Throwable runFailingCall(EnumeratorStartup startup) {
        startup.run(
                () -> {
                    throw new MissingResourceException("No table");
                },
                _ -> {});
        return catchThrowable(((Callable<?>) asyncCalls.getLast()[0])::call);
    }

    @SuppressWarnings("unchecked")
    private String runHandler(Throwable error) {
        return Throwables.getStackTraceAsString(
                catchThrowable(() ->
                        ((BiConsumer<Object, Throwable>) asyncCalls.getLast()[1])
                                .accept(null, error)));
    }

    @Test
    void failsFirstCheckpointPermanentlyIfStartupHasFailed() {
        EnumeratorStartup startup = new EnumeratorStartup(context, false);
        startup.notifyReader(0);
        Throwable error = runFailingCall(startup);

        assertThatThrownBy(startup::onSnapshot).hasStackTraceContaining("SuppressRestarts");
        assertThat(runHandler(error)).contains("SuppressRestarts");
        assertThat(sentEvents).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void allowsRestartsAndTellsReadersOnceJobHasCheckpoint(boolean restored) {
        EnumeratorStartup startup = new EnumeratorStartup(context, restored);
        if (!restored) {
            startup.onSnapshot();
        }
        startup.notifyReader(0);

        assertThat(runHandler(runFailingCall(startup)))
                .contains("No table")
                .doesNotContain("SuppressRestarts");
        assertThat(sentEvents).containsExactly(new FirstStart.EndedEvent());
    }
}
