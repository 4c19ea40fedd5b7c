package io.github.flink.gcp.connector.base.failure;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Drops bad records. It logs a few each second; the metric counts them all. */
final class LogAndDrop<F extends FailedElement> implements FailureHandler<F> {
    private static final long serialVersionUID = 1L;
    private static final Logger LOG = LoggerFactory.getLogger(LogAndDrop.class);

    private transient @Nullable DropLog log;

    @Override
    public void handle(F failed) {
        if (log == null) {
            log = new DropLog(LOG);
        }
        log.dropped("a record for " + failed.describeDestination(), failed.getErrorMessage());
    }
}
