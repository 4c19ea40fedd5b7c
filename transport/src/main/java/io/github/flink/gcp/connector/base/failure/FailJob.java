package io.github.flink.gcp.connector.base.failure;

import java.io.IOException;
import org.apache.flink.annotation.Internal;

/** The default {@link FailureHandler}. */
@Internal
public final class FailJob<F extends FailedElement> implements FailureHandler<F> {
    private static final long serialVersionUID = 1L;

    FailJob() {}

    @Override
    public void handle(F failed) throws IOException {
        throw new IOException(describe(failed), BadRecordException.loggable(failed.getCause()));
    }

    static String describe(FailedElement failed) {
        return "Cannot send a record to "
                + failed.describeDestination()
                + ": "
                + failed.getErrorMessage();
    }
}
