package io.github.flink.gcp.connector.transport.send;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flink.gcp.connector.transport.OutageLog;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Outflow;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** An engine on a fake clock, and a service whose records are texts. */
final class EngineFixture implements Protocol<String>, SendListener<String>, AutoCloseable {
    record Call(String destination, List<String> records, Duration at, Object storage) {}

    final FakeScheduler clock = new FakeScheduler();
    final Outflow outflow = new Outflow(clock);
    final List<Call> calls = new ArrayList<>();
    final List<String> accepted = new ArrayList<>();
    final List<String> rejected = new ArrayList<>();
    final SendEngine<String> engine;

    /** A null verdict is never answered. */
    Function<Call, Verdict> service = call -> Verdict.ACCEPTED;

    Supplier<Duration> latency = () -> Duration.ofMillis(20);
    int active;
    int mostActive;
    long mostHeldBytes;
    private boolean woken;

    EngineFixture(SendLimits limits) {
        engine =
                new SendEngine<>(
                        this,
                        limits,
                        this,
                        clock,
                        outflow,
                        new OutageLog("host:443"),
                        () -> woken = true);
    }

    @Override
    public int maxBatchRecords() {
        return 100;
    }

    @Override
    public int maxBatchBytes() {
        return 100_000;
    }

    @Override
    public String activity(String destination) {
        return "sending to " + destination;
    }

    @Override
    public Route route(String destination) {
        return (bytes, count, reply) -> {
            List<String> records = texts(bytes);
            Call call = new Call(destination, records, clock.elapsed(), bytes.array());
            calls.add(call);
            mostActive = Math.max(mostActive, ++active);
            Verdict verdict = service.apply(call);
            if (verdict == null) {
                return;
            }
            clock.schedule(
                    latency.get().toNanos(),
                    () -> {
                        assertThat(texts(bytes).equals(records))
                                .as("bytes stay unchanged")
                                .isTrue();
                        active--;
                        if (verdict == Verdict.ACCEPTED) {
                            accepted.addAll(records);
                        }
                        reply.accept(verdict);
                    });
        };
    }

    private static List<String> texts(WireBuffer bytes) {
        List<String> records = new ArrayList<>();
        for (WireReader reader = new WireReader().reset(bytes.array(), 0, bytes.size());
                reader.next(); ) {
            records.add(reader.string());
        }
        return records;
    }

    @Override
    public void rejected(String destination, byte[] record, long sequenceNumber, Outcome outcome) {
        rejected.add(new String(record, UTF_8));
    }

    void write(String destination, String key, String record) throws Exception {
        byte[] bytes = record.getBytes(UTF_8);
        engine.claim(destination, key, WireBuffer.sizeOfDelimited(2, bytes.length))
                .writeBytes(2, bytes);
        engine.commit();
        mostHeldBytes = Math.max(mostHeldBytes, engine.heldBytes());
    }

    List<String> write(String key, int count) throws Exception {
        List<String> records = IntStream.range(0, count).mapToObj(Integer::toString).toList();
        for (String record : records) {
            write("d", key, record);
        }
        return records;
    }

    /** Lets time pass with an owner that polls only when it is woken. */
    void idle(Duration time) throws IOException {
        long end = clock.elapsed().plus(time).toNanos();
        for (clock.runUntil(end, () -> woken); woken; clock.runUntil(end, () -> woken)) {
            woken = false;
            engine.poll();
        }
    }

    /** Lets time pass with an owner that is stuck elsewhere. */
    void block(Duration time) {
        clock.runUntil(clock.elapsed().plus(time).toNanos(), () -> false);
    }

    @Override
    public void close() {
        engine.close();
    }
}
