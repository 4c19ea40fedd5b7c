package io.github.flink.gcp.connector.testkit.pubsub;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Strings;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.RetryPolicy;
import com.google.pubsub.v1.Subscription;
import com.google.rpc.ErrorInfo;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** A subscription of the fake: what it has delivered, and ways to disturb it. Thread-safe. */
@PublicEvolving
public final class FakeSubscription {
    /** As long as the service's are. */
    private static final int ACK_ID_LENGTH = 184;

    private static final int MAX_RESPONSE_BYTES = 256 << 10;

    final Subscription definition;
    final FakeTopic topic;
    final List<FakeStream> streams = new ArrayList<>();
    final Map<String, Lease.Holder> holders = new HashMap<>();

    final DeliveryFaults faults;

    private final FakePubSub lock;
    private final int firstPosition;
    private final Predicate<PubsubMessage> filter;
    private final TreeSet<Integer> available = new TreeSet<>();
    private final Map<Integer, Long> backingOffUntil = new HashMap<>();

    /** The messages that wait for a paused stream, by its index. */
    private final Map<Integer, List<Integer>> reserved = new HashMap<>();

    private final Queue<Map.Entry<Long, Runnable>> delayedSeeks = new ArrayDeque<>();
    private final Map<String, Lease> leases = new HashMap<>();
    private final Map<Integer, Integer> attempts = new HashMap<>();

    private final OutstandingKeys outstandingKeys = new OutstandingKeys();

    private boolean oneBatchPerKey;
    private Function<PubsubMessage, @Nullable String> ackIdResult = message -> null;
    private long deliveries;
    private long acked;
    private long nacked;
    private long expired;
    private long extended;

    FakeSubscription(FakePubSub lock, Subscription definition, FakeTopic topic) {
        this.lock = lock;
        this.faults = new DeliveryFaults(lock, lock.clock);
        this.definition = definition;
        this.topic = topic;
        this.filter = MessageFilter.parse(definition.getFilter());
        this.firstPosition = topic.log.size();
    }

    /** Returns its settings. */
    public Subscription definition() {
        return definition;
    }

    /** Returns the faults in when and in which order it delivers. */
    public DeliveryFaults faults() {
        return faults;
    }

    /** Returns the messages that are not acknowledged, whether leased or not, oldest first. */
    public List<PubsubMessage> getUnackedMessages() {
        synchronized (lock) {
            return backlog().stream().sorted().map(topic.log::get).toList();
        }
    }

    /** Returns how many messages are not acknowledged, whether leased or not. */
    public long unacked() {
        return read(() ->
                (long) available.size()
                        + backingOffUntil.size()
                        + leases.size()
                        + reserved.values().stream().mapToInt(List::size).sum());
    }

    /** Returns how many messages are leased now. */
    public long leased() {
        return read(leases::size);
    }

    /** Returns how many leased messages their reader has sent no receipt for. */
    public long unconfirmed() {
        return read(() -> leases.values().stream().filter(lease -> !lease.confirmed).count());
    }

    /** Returns how many messages were sent, repeats included. */
    public long deliveries() {
        return read(() -> deliveries);
    }

    /** Returns how many deliveries were acknowledged. */
    public long acked() {
        return read(() -> acked);
    }

    /** Returns how many deliveries were handed back. */
    public long nacked() {
        return read(() -> nacked);
    }

    /** Returns how many leases ran out. */
    public long expired() {
        return read(() -> expired);
    }

    /** Returns how many times a lease was extended, receipts included. */
    public long extensions() {
        return read(() -> extended);
    }

    /** Returns how many streams are open. */
    public long openStreams() {
        return read(streams::size);
    }

    /** Returns the client ids with which streams were opened. */
    public Set<String> getClientIds() {
        synchronized (lock) {
            return Set.copyOf(holders.keySet());
        }
    }

    /** Ends every open stream with this status. Their ack ids stay valid. */
    public void endStreams(Status status) {
        synchronized (lock) {
            List.copyOf(streams).forEach(stream -> stream.end(status));
        }
    }

    /** Makes the open streams swallow messages and pings without ending, like a dead connection. */
    public void silenceStreams() {
        synchronized (lock) {
            streams.forEach(FakeStream::silence);
        }
    }

    /**
     * Sets whether an ordering key's next messages wait until all of its last response are
     * acknowledged. Otherwise, as by default, they follow at once on the same stream. Google
     * documents neither for streams.
     */
    public void oneBatchPerKey(boolean enabled) {
        synchronized (lock) {
            oneBatchPerKey = enabled;
        }
    }

    /**
     * Has an exactly-once subscription fail each receipt, extension and acknowledgement for which
     * this gives a result. One that starts with {@code TRANSIENT_} changes nothing, and any other
     * ends the lease.
     */
    public void failAckIds(Function<PubsubMessage, @Nullable String> result) {
        synchronized (lock) {
            ackIdResult = result;
        }
    }

    private long read(LongSupplier value) {
        synchronized (lock) {
            return value.getAsLong();
        }
    }

    /** Returns its settings with the fields that the service fills in. */
    Subscription describe() {
        Subscription.Builder description = definition.toBuilder();
        if (topic.deleted) {
            description.setTopic("_deleted-topic_");
        } else if (topic.definition.hasMessageRetentionDuration()) {
            description.setTopicMessageRetentionDuration(
                    topic.definition.getMessageRetentionDuration());
        }
        return description.build();
    }

    void offer(int position) {
        if (filter.test(topic.log.get(position))) {
            available.add(position);
        }
    }

    void tick() {
        long now = lock.clock.millis();
        List<Lease> due =
                leases.values().stream().filter(lease -> lease.deadlineMillis <= now).toList();
        expired += due.size();
        due.forEach(this::takeBack);
        if (!faults.redeliveringAfterBacklog || available.isEmpty()) {
            backingOffUntil
                    .entrySet()
                    .removeIf(entry -> entry.getValue() <= now && available.add(entry.getKey()));
        }
        for (int streamIndex : List.copyOf(reserved.keySet())) {
            if (!faults.isPaused(streamIndex)) {
                available.addAll(requireNonNull(reserved.remove(streamIndex)));
            }
        }
        while (!delayedSeeks.isEmpty() && delayedSeeks.element().getKey() <= now) {
            delayedSeeks.remove().getValue().run();
        }
        deliver();
    }

    int findFreeStreamIndex() {
        return IntStream.iterate(0, index -> index + 1)
                .filter(index -> streams.stream().noneMatch(stream -> stream.index == index))
                .findFirst()
                .orElseThrow();
    }

    /**
     * Sets messages aside for a paused stream, and returns how many. Ordering keys stay in order.
     */
    int reserve(int streamIndex, int maxCount) {
        int count = 0;
        for (Iterator<Integer> positions = iterateAvailable();
                count < maxCount && positions.hasNext();
                count++) {
            int position = positions.next();
            if (!orderingKey(position).isEmpty()) {
                break;
            }
            positions.remove();
            reserved.computeIfAbsent(streamIndex, index -> new ArrayList<>()).add(position);
        }
        return count;
    }

    /** Returns the available messages in the order of delivery. The iterator supports removal. */
    private Iterator<Integer> iterateAvailable() {
        int blockSize = faults.reversedBlockSize;
        return blockSize == 1 || available.isEmpty() || definition.getEnableMessageOrdering()
                ? available.iterator()
                : available
                        .headSet((available.first() / blockSize + 1) * blockSize, false)
                        .descendingIterator();
    }

    void scheduleSeek(Runnable seek) {
        if (faults.seekDelay.isZero()) {
            seek.run();
        } else {
            delayedSeeks.add(Map.entry(lock.clock.millis() + faults.seekDelay.toMillis(), seek));
        }
    }

    /** Gives each stream a response in turn, while any can take one. */
    void deliver() {
        for (boolean more = true; more && !available.isEmpty(); ) {
            more = false;
            for (int i = streams.size();
                    i > 0 && !(faults.alternatingStreams && available.isEmpty());
                    i--) {
                Collections.rotate(streams, 1);
                more |= streams.get(0).deliver();
            }
        }
    }

    /** Leases the next messages, at most one response's worth. */
    List<ReceivedMessage> lease(Lease.Holder holder, int seconds, BooleanSupplier hasRoom) {
        List<ReceivedMessage> response = new ArrayList<>();
        long bytes = 0;
        Set<String> keys = new HashSet<>();
        Iterator<Integer> positions = iterateAvailable();
        while (positions.hasNext() && bytes < MAX_RESPONSE_BYTES && hasRoom.getAsBoolean()) {
            int position = positions.next();
            PubsubMessage message = topic.log.get(position);
            String key = orderingKey(position);
            if (oneBatchPerKey
                    ? outstandingKeys.contains(key) && !keys.contains(key)
                    : !outstandingKeys.canFollow(key, holder)) {
                continue;
            }
            keys.add(key);
            positions.remove();
            String ackId = Strings.padEnd(++deliveries + "-", ACK_ID_LENGTH, 'A');
            Lease lease = new Lease(ackId, position, holder, lock.clock.millis() + seconds * 1000L);
            leases.put(ackId, lease);
            outstandingKeys.add(key, lease);
            holder.messages++;
            holder.bytes += message.getSerializedSize();
            bytes += message.getSerializedSize() + ACK_ID_LENGTH;
            response.add(
                    ReceivedMessage.newBuilder()
                            .setAckId(ackId)
                            .setMessage(message)
                            .setDeliveryAttempt(
                                    definition.hasDeadLetterPolicy()
                                            ? attempts.merge(position, 1, Integer::sum)
                                            : 0)
                            .build());
        }
        return response;
    }

    private String orderingKey(int position) {
        return definition.getEnableMessageOrdering()
                ? topic.log.get(position).getOrderingKey()
                : "";
    }

    void acknowledge(List<String> ackIds) {
        update(
                ackIds,
                true,
                lease -> {
                    acked++;
                    end(lease);
                });
    }

    void modifyDeadline(List<String> ackIds, int seconds) {
        update(
                ackIds,
                false,
                lease -> {
                    if (seconds == 0) {
                        nacked++;
                        takeBack(lease);
                    } else {
                        extended++;
                        lease.confirmed = true;
                        lease.deadlineMillis = lock.clock.millis() + seconds * 1000L;
                    }
                });
    }

    /** An id that has expired does nothing. Only an exactly-once subscription says so. */
    private void update(List<String> ackIds, boolean inOrder, Consumer<Lease> change) {
        ErrorInfo.Builder invalid = ErrorInfo.newBuilder().setReason("EXACTLY_ONCE_ACKID_FAILURE");
        for (String ackId : ackIds) {
            Lease lease = leases.get(ackId);
            String result =
                    lease == null ? "PERMANENT_FAILURE_INVALID_ACK_ID" : failureOf(lease, inOrder);
            if (result != null) {
                invalid.putMetadata(ackId, result);
            }
            if (lease != null && result == null) {
                change.accept(lease);
            } else if (lease != null && result != null && !result.startsWith("TRANSIENT_")) {
                takeBack(lease);
            }
        }
        deliver();
        if (definition.getEnableExactlyOnceDelivery() && invalid.getMetadataCount() > 0) {
            throw Rpc.error(
                    Status.Code.INVALID_ARGUMENT, "Some ack ids were invalid", invalid.build());
        }
    }

    private @Nullable String failureOf(Lease lease, boolean inOrder) {
        if (!definition.getEnableExactlyOnceDelivery()) {
            return null;
        }
        return inOrder && outstandingKeys.hasEarlierLease(orderingKey(lease.position), lease)
                ? "TRANSIENT_FAILURE_UNORDERED_ACK_ID"
                : ackIdResult.apply(topic.log.get(lease.position));
    }

    private boolean end(Lease lease) {
        if (leases.remove(lease.ackId) == null) {
            return false;
        }
        lease.holder.messages--;
        lease.holder.bytes -= topic.log.get(lease.position).getSerializedSize();
        outstandingKeys.remove(orderingKey(lease.position), lease);
        return true;
    }

    private void takeBack(Lease lease) {
        if (!end(lease)) {
            return;
        }
        int position = lease.position;
        int allowed = definition.getDeadLetterPolicy().getMaxDeliveryAttempts();
        if (attempts.getOrDefault(position, 0) >= (allowed == 0 ? 5 : allowed)) {
            lock.publish(
                    definition.getDeadLetterPolicy().getDeadLetterTopic(), topic.log.get(position));
        } else if (!orderingKey(position).isEmpty()) {
            redeliverKeyFrom(position);
        } else if (definition.hasRetryPolicy() || faults.redeliveringAfterBacklog) {
            backingOffUntil.put(position, lock.clock.millis() + getBackoffSeconds() * 1000);
        } else {
            available.add(position);
        }
    }

    private long getBackoffSeconds() {
        RetryPolicy policy = definition.getRetryPolicy();
        if (!definition.hasRetryPolicy() || !faults.redeliveringAtMaximumBackoff) {
            return policy.getMinimumBackoff().getSeconds();
        }
        return policy.hasMaximumBackoff() ? policy.getMaximumBackoff().getSeconds() : 600;
    }

    /** A key's later messages come again too, even those that were acknowledged. */
    private void redeliverKeyFrom(int position) {
        String key = orderingKey(position);
        outstandingKeys.getLeasesFrom(key, position).forEach(this::end);
        IntStream.range(position, topic.log.size())
                .filter(later -> orderingKey(later).equals(key))
                .forEach(this::offer);
    }

    /** Acknowledges what is older than {@code time}, and brings back what is retained and not. */
    void seek(Instant time) {
        endAllDeliveries();
        Instant retainedSince =
                lock.clock
                        .instant()
                        .minusSeconds(topic.definition.getMessageRetentionDuration().getSeconds());
        for (int position = 0; position < topic.log.size(); position++) {
            Instant published = Rpc.instant(topic.log.get(position).getPublishTime());
            if (published.isBefore(time)) {
                available.remove(position);
            } else if (published.isAfter(retainedSince)
                    || (definition.getRetainAckedMessages() && position >= firstPosition)) {
                offer(position);
            }
        }
        deliver();
    }

    /** Returns the positions of what is not acknowledged now. */
    Set<Integer> backlog() {
        Set<Integer> positions = new HashSet<>(available);
        positions.addAll(backingOffUntil.keySet());
        reserved.values().forEach(positions::addAll);
        leases.values().forEach(lease -> positions.add(lease.position));
        return positions;
    }

    /** Leaves exactly these messages unacknowledged. */
    void seek(IntPredicate positions) {
        endAllDeliveries();
        available.clear();
        IntStream.range(0, topic.log.size()).filter(positions).forEach(this::offer);
        deliver();
    }

    private void endAllDeliveries() {
        available.addAll(backlog());
        List.copyOf(leases.values()).forEach(this::end);
        backingOffUntil.clear();
        reserved.clear();
    }
}
