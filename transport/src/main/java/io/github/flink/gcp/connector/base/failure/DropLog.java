package io.github.flink.gcp.connector.base.failure;

import com.google.common.util.concurrent.RateLimiter;
import org.apache.flink.annotation.Internal;
import org.slf4j.Logger;

/** Logs dropped records without flooding the log: the first hundred, then one a second. */
@Internal
public final class DropLog {
    private static final int ALWAYS_LOGGED = 100;

    private final Logger log;
    private final RateLimiter limiter = RateLimiter.create(1);
    private long dropped;

    public DropLog(Logger log) {
        this.log = log;
    }

    /** Neither argument may hold any of the payload. */
    public void dropped(String what, String why) {
        if (++dropped <= ALWAYS_LOGGED || limiter.tryAcquire()) {
            log.warn("Dropped {} ({} so far): {}", what, dropped, why);
        }
    }
}
