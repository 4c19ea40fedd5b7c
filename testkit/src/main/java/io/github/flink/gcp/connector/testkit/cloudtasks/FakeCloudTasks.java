package io.github.flink.gcp.connector.testkit.cloudtasks;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.github.flink.gcp.connector.testkit.FakeGoogleCloud;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import java.net.URI;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * Cloud Tasks in memory, with its limits, names and tombstones. Tasks stay in their queue until
 * they are dispatched or completed. Names are full resource names. Thread-safe.
 */
@PublicEvolving
public final class FakeCloudTasks {
    private static final Pattern QUEUE =
            Pattern.compile("projects/[\\w.:-]+/locations/[a-z0-9-]+/queues/[A-Za-z0-9-]{1,100}");

    private final Clock clock;
    private final Map<String, FakeQueue> queues = new ConcurrentHashMap<>();
    private volatile @Nullable Dispatcher dispatcher;

    /** Use the one of {@link FakeGoogleCloud}. */
    @Internal
    public FakeCloudTasks(Clock clock) {
        this.clock = clock;
    }

    @Internal
    public List<ServerServiceDefinition> services() {
        CloudTasksService service = new CloudTasksService(this);
        return List.of(service.bindService(), service.bindV2beta3());
    }

    /** Creates a queue that remembers the names of finished tasks for an hour. */
    @CanIgnoreReturnValue
    public FakeQueue createQueue(String name) {
        Rpc.require(QUEUE.matcher(name).matches(), "Invalid queue name: %s", name);
        FakeQueue queue = new FakeQueue(name, clock);
        if (queues.putIfAbsent(name, queue) != null) {
            throw Rpc.error(Status.Code.ALREADY_EXISTS, "Queue already exists");
        }
        return queue;
    }

    /** Returns a queue, or throws NOT_FOUND. */
    public FakeQueue queue(String name) {
        Rpc.require(QUEUE.matcher(name).matches(), "Invalid queue name: %s", name);
        FakeQueue queue = queues.get(name);
        if (queue == null) {
            requireValidLocation(name);
            throw Rpc.error(
                    Status.Code.NOT_FOUND,
                    "Queue does not exist. If you just created the queue, wait at least a minute for the queue to initialize.");
        }
        return queue;
    }

    /** A location is valid if it has the form of a region, or a queue. */
    private void requireValidLocation(String queue) {
        String parent = queue.substring(0, queue.indexOf("/queues/") + 1);
        String location = parent.replaceFirst(".*/locations/(.*)/", "$1");
        Rpc.require(
                location.matches("[a-z]+(-[a-z]+)+\\d+")
                        || queues.keySet().stream().anyMatch(name -> name.startsWith(parent)),
                "Location '%s' is not a valid location. Use ListLocations to list valid locations.",
                location);
    }

    /** Deletes a queue with its tasks and tombstones. */
    public void deleteQueue(String name) {
        queues.remove(name);
    }

    /**
     * From now on sends each task that is due to this loopback server, in place of the scheme and
     * host of its own URL. A task is tried each second until it gets a 2xx answer.
     */
    public void dispatchTo(URI server) {
        dispatcher = new Dispatcher(server);
    }

    @Internal
    public void tick() {
        Dispatcher current = dispatcher;
        if (current != null) {
            queues.values().forEach(current::dispatchDue);
        }
    }
}
