package io.github.flink.gcp.connector.testing;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.flink.core.execution.JobStatusChangedListener;
import org.apache.flink.core.execution.JobStatusChangedListenerFactory;
import org.apache.flink.streaming.api.lineage.LineageGraph;
import org.apache.flink.streaming.runtime.execution.JobCreatedEvent;

/** Receives the lineage of jobs as a catalog's listener would. Flink 2.x only. */
public final class LineageListener implements JobStatusChangedListenerFactory {
    private static final BlockingQueue<LineageGraph> GRAPHS = new LinkedBlockingQueue<>();

    public static Jobs install(Jobs jobs) {
        GRAPHS.clear();
        return jobs.with("execution.job-status-changed-listeners", LineageListener.class.getName());
    }

    public static LineageGraph next() throws InterruptedException {
        return requireNonNull(GRAPHS.poll(Jobs.PATIENCE.toSeconds(), TimeUnit.SECONDS));
    }

    @Override
    public JobStatusChangedListener createListener(Context context) {
        return event -> {
            if (event instanceof JobCreatedEvent created) {
                GRAPHS.add(created.lineageGraph());
            }
        };
    }
}
