package io.github.flink.gcp.connector.testing;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;
import org.apache.flink.metrics.groups.OperatorIOMetricGroup;

/** Any of Flink's metric groups, with every value readable by its dotted name. */
public final class RecordedMetrics {
    private final Map<String, Counter> counters = new ConcurrentHashMap<>();
    private final Map<String, Gauge<?>> gauges = new ConcurrentHashMap<>();
    private final int attempt;

    public RecordedMetrics(int attempt) {
        this.attempt = attempt;
    }

    public <G extends MetricGroup> G group(Class<G> type) {
        return group(type, "");
    }

    public long value(String name) {
        Gauge<?> gauge = gauges.get(name);
        return gauge != null
                ? ((Number) gauge.getValue()).longValue()
                : requireNonNull(counters.get(name), () -> "No metric " + name).getCount();
    }

    public Set<String> names() {
        Set<String> names = new TreeSet<>(counters.keySet());
        names.addAll(gauges.keySet());
        return names;
    }

    private <G extends MetricGroup> G group(Class<G> type, String prefix) {
        return Stub.answering(
                type,
                (method, given) ->
                        switch (method) {
                            case "counter" ->
                                    counters.computeIfAbsent(
                                            prefix + given[0],
                                            name ->
                                                    given.length > 1
                                                            ? (Counter) given[1]
                                                            : new ThreadSafeSimpleCounter());
                            case "gauge" ->
                                    gauges.computeIfAbsent(
                                            prefix + given[0], name -> (Gauge<?>) given[1]);
                            case "addGroup" ->
                                    group(
                                            MetricGroup.class,
                                            Stream.of(given)
                                                    .map(part -> part + ".")
                                                    .reduce(prefix, String::concat));
                            case "getIOMetricGroup" -> group(OperatorIOMetricGroup.class, prefix);
                            case "getAllVariables" ->
                                    Map.of("<task_attempt_num>", Integer.toString(attempt));
                            default -> standard(method, given);
                        });
    }

    /** Serves methods such as getNumBytesSendCounter and setCurrentSendTimeGauge. */
    private Object standard(String method, Object[] given) {
        String name =
                Character.toLowerCase(method.charAt(3))
                        + method.substring(4).replaceAll("Counter$|Gauge$", "");
        return method.startsWith("set")
                ? gauges.computeIfAbsent(name, _ -> (Gauge<?>) given[0])
                : counters.computeIfAbsent(name, _ -> new ThreadSafeSimpleCounter());
    }
}
