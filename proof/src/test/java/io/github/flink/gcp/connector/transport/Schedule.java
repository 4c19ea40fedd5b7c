package io.github.flink.gcp.connector.transport;

import static com.google.common.base.Preconditions.checkState;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.transport.send.FakeScheduler;
import io.github.flink.gcp.connector.transport.send.Protocol;
import io.github.flink.gcp.connector.transport.send.SendEngine;
import io.github.flink.gcp.connector.transport.send.SendLimits;
import io.github.flink.gcp.connector.transport.send.SendListener;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * One seeded run of writes, pauses, flushes and a close, through the engine and a service's real
 * protocol. {@code -Dschedules} sets how many each service runs, and {@code -Dseed} the first.
 */
public abstract class Schedule<D> implements SimulatedNetwork.Server, SendListener<D> {
    private static final int LONGEST_PADDING = 400;
    private static final int BYTES_PER_HALF = 512;

    /** A record: its number, then padding. */
    public record Item(int id, int key, boolean bad, String text) {}

    protected Random random;
    protected final List<Item> items = new ArrayList<>();

    private final BitSet applied = new BitSet();
    private final BitSet rejected = new BitSet();
    private final Map<Integer, Integer> lastApplied = new HashMap<>();
    private final AtomicBoolean woken = new AtomicBoolean();
    private int accepted;
    private long refusals;

    protected abstract Protocol<D> protocol(Connection connection) throws IOException;

    protected abstract void write(SendEngine<D> engine, Item item)
            throws IOException, InterruptedException;

    /** Returns the text of a record that the engine rejected. */
    protected abstract String textOf(byte[] record) throws IOException;

    protected boolean keepsOrder() {
        return false;
    }

    /** Checks what only this service promises. */
    protected void flushed() {}

    protected final Item item(String text) {
        Item item = items.get(Integer.parseInt(text.strip()));
        assertThat(text.equals(item.text)).as("the record is intact").isTrue();
        return item;
    }

    /** The server has stored a record. */
    protected final void apply(Item item) {
        checkState(!item.bad, "A bad record was applied");
        if (keepsOrder() && !applied.get(item.id)) {
            for (Item earlier : items.subList(0, item.id)) {
                checkState(
                        earlier.key != item.key || earlier.bad || applied.get(earlier.id),
                        "%s passed %s",
                        item.id,
                        earlier.id);
            }
        }
        applied.set(item.id);
        lastApplied.put(item.key, item.id);
    }

    @Override
    public final void accepted(D destination, int records, int bytes, long latencyNanos) {
        accepted += records;
        checkState(accepted <= applied.cardinality(), "More records are accepted than applied");
    }

    @Override
    public final void rejected(D destination, byte[] record, long sequenceNumber, Outcome outcome)
            throws IOException {
        Item item = item(textOf(record));
        checkState(item.bad && !rejected.get(item.id), "%s is good, or rejected twice", item.id);
        rejected.set(item.id);
    }

    @Override
    public final void attemptFailed(Outcome outcome) {
        refusals += outcome.code() == Status.Code.INVALID_ARGUMENT ? 1 : 0;
    }

    public static void runAll(Supplier<Schedule<?>> schedules) {
        long first = Long.getLong("seed", 0);
        for (long seed = first; seed < first + Long.getLong("schedules", 400); seed++) {
            try {
                schedules.get().run(seed);
            } catch (Exception | AssertionError e) {
                throw new AssertionError("Failed with -Dseed=" + seed + " -Dschedules=1: " + e, e);
            }
        }
    }

    private void run(long seed) throws IOException, InterruptedException {
        random = new Random(new SplittableRandom(seed).nextLong());
        FakeScheduler clock = new FakeScheduler();
        SimulatedNetwork network = new SimulatedNetwork(clock, random, this);
        Connection connection = network.connect();
        Protocol<D> protocol = protocol(connection);
        long budget = 4000L << random.nextInt(8);
        SendEngine<D> engine =
                new SendEngine<>(
                        protocol,
                        new SendLimits().budgetBytes(budget).maxCalls(1 << random.nextInt(6)),
                        this,
                        connection,
                        () -> woken.set(true));
        int keys = 1 + random.nextInt(6);
        double badChance = random.nextInt(3) * 0.05;
        for (int steps = 1 + random.nextInt(80); steps > 0; steps--) {
            int step = random.nextInt(20);
            if (step < 16) {
                items.add(
                        new Item(
                                items.size(),
                                random.nextInt(keys),
                                random.nextDouble() < badChance,
                                items.size() + " ".repeat(random.nextInt(LONGEST_PADDING))));
                write(engine, Iterables.getLast(items));
            } else if (step < 19) {
                idle(engine, clock, Duration.ofMillis(random.nextInt(300)));
            } else {
                engine.flush();
                checkSettled(engine);
            }
            // Bisection never waits for budget, so the bookkeeping of its halves comes on top.
            checkState(
                    engine.heldBytes()
                            <= budget + BYTES_PER_HALF * Math.min(refusals, engine.heldRecords()),
                    "%s bytes are held of %s",
                    engine.heldBytes(),
                    budget);
        }
        int ending = random.nextInt(3);
        if (ending == 0) {
            engine.flush();
            checkSettled(engine);
        } else if (ending == 1) {
            idle(engine, clock, Duration.ofMinutes(6));
            checkSettled(engine);
        }
        engine.close();
        protocol.close();
        connection.close();
        clock.runUntil(clock.elapsed().toNanos(), () -> false);
        checkState(network.clientTimers() == 0, "A timer is left");
    }

    /** Does nothing but what a wake-up asks for, so a lost one leaves records unsettled. */
    private void idle(SendEngine<D> engine, FakeScheduler clock, Duration time) throws IOException {
        long end = clock.elapsed().plus(time).toNanos();
        for (clock.runUntil(end, woken::get);
                woken.getAndSet(false);
                clock.runUntil(end, woken::get)) {
            engine.poll();
        }
    }

    private void checkSettled(SendEngine<D> engine) {
        Map<Integer, Integer> lastGood = new HashMap<>();
        for (Item item : items) {
            checkState(
                    item.bad ? rejected.get(item.id) : applied.get(item.id), "%s is lost", item.id);
            if (!item.bad) {
                lastGood.put(item.key, item.id);
            }
        }
        checkState(
                accepted + rejected.cardinality() == items.size(),
                "%s records are accepted of %s",
                accepted,
                items.size());
        checkState(!keepsOrder() || lastApplied.equals(lastGood), "A key ends with an old record");
        checkState(engine.heldBytes() == 0 && engine.heldRecords() == 0, "A buffer is left");
        flushed();
    }
}
