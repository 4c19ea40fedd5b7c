package io.github.flink.gcp.connector.testkit.cloudtasks;

import com.google.cloud.tasks.v2.Task;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** One queue of {@link FakeCloudTasks}. Thread-safe. */
@PublicEvolving
public final class FakeQueue {
    private static final Duration RETRY_DELAY = Duration.ofSeconds(1);

    final String name;
    private final Clock clock;
    private final List<Task> created = new ArrayList<>();
    private final Map<String, Task> live = new LinkedHashMap<>();
    private final Map<String, Instant> tombstones = new HashMap<>();
    private final Set<String> dispatching = new HashSet<>();
    private @Nullable Duration tombstoneTtl;
    private Predicate<Task> acceptable = task -> true;
    private long duplicates;

    FakeQueue(String name, Clock clock) {
        this.name = name;
        this.clock = clock;
    }

    /** Returns every task that was ever created, as it was stored. */
    public synchronized List<Task> created() {
        return List.copyOf(created);
    }

    /** Returns their bodies as UTF-8. */
    public List<String> createdBodies() {
        return created().stream()
                .map(task -> StoredTasks.body(task).toStringUtf8())
                .collect(Collectors.toList());
    }

    /** Returns the tasks that have not run yet. */
    public synchronized List<Task> pending() {
        return List.copyOf(live.values());
    }

    /** Returns how many creations were refused because their name was taken. */
    public synchronized long duplicates() {
        return duplicates;
    }

    /**
     * Ends every pending task as if it had run, which starts the time for which its name stays
     * taken.
     */
    public synchronized void completeAll() {
        List.copyOf(live.keySet()).forEach(this::finish);
    }

    /** Removes every task and forgets every name. */
    public synchronized void purge() {
        live.clear();
        tombstones.clear();
    }

    /** Sets for how long the name of a finished task stays taken. */
    public synchronized void setTombstoneTtl(Duration ttl) {
        tombstoneTtl = ttl;
    }

    /**
     * Refuses with INVALID_ARGUMENT the tasks that fail a test, as for a rule that no client knows.
     */
    public synchronized void requireOfTasks(Predicate<Task> test) {
        acceptable = test;
    }

    synchronized @Nullable Duration tombstoneTtl() {
        return tombstoneTtl;
    }

    synchronized Task create(Task requested) {
        Instant now = clock.instant();
        Task task = StoredTasks.store(name, requested, now);
        Rpc.require(acceptable.test(task), "Request contains an invalid argument.");
        if (live.containsKey(task.getName())
                || tombstones.getOrDefault(task.getName(), now).isAfter(now)) {
            duplicates++;
            throw Rpc.error(Status.Code.ALREADY_EXISTS, "Requested entity already exists");
        }
        live.put(task.getName(), task);
        created.add(task);
        return task;
    }

    synchronized Task task(String taskName) {
        Task task = live.get(taskName);
        if (task == null) {
            throw Rpc.error(Status.Code.NOT_FOUND, "Requested entity was not found.");
        }
        return task;
    }

    synchronized void finish(String taskName) {
        if (live.remove(taskName) != null) {
            tombstones.put(
                    taskName,
                    clock.instant()
                            .plus(Objects.requireNonNullElse(tombstoneTtl, Duration.ofHours(1))));
        }
    }

    /** Marks due tasks as being dispatched, so that no more than {@code most} are. */
    synchronized List<Task> takeDue(int most) {
        Instant now = clock.instant();
        List<Task> due =
                live.values().stream()
                        .filter(task ->
                                !dispatching.contains(task.getName())
                                        && !Rpc.instant(task.getScheduleTime()).isAfter(now))
                        .limit(most - dispatching.size())
                        .collect(Collectors.toList());
        due.forEach(task -> dispatching.add(task.getName()));
        return due;
    }

    synchronized void dispatched(Task task, int httpStatus) {
        dispatching.remove(task.getName());
        if (httpStatus / 100 == 2) {
            finish(task.getName());
        } else {
            live.replace(
                    task.getName(),
                    task.toBuilder()
                            .setDispatchCount(task.getDispatchCount() + 1)
                            .setScheduleTime(Rpc.timestamp(clock.instant().plus(RETRY_DELAY)))
                            .build());
        }
    }
}
