package io.github.flink.gcp.connector.base.format;

import java.io.IOException;
import java.io.Serializable;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Makes a Flink format decode all of a payload or throw. On their own, the JSON and CSV formats
 * ignore what follows the first record, and the Avro format prepends it to the next payload. Not
 * thread-safe.
 */
@Internal
public final class WholePayloadSchema<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    private static final List<GarbageCollectorMXBean> FULL_COLLECTORS =
            ManagementFactory.getGarbageCollectorMXBeans().stream()
                    .filter(collector ->
                            collector
                                    .getName()
                                    .matches(
                                            ".*(Old|MarkSweep).*|(ZGC|ZGC Major|Shenandoah) Cycles"))
                    .toList();

    private final DeserializationSchema<T> format;
    private transient @Nullable PayloadSplitter splitter;
    private transient @Nullable AvroDecoders avroDecoders;

    public WholePayloadSchema(DeserializationSchema<T> format) {
        this.format = format;
    }

    public void open(DeserializationSchema.InitializationContext context) throws Exception {
        format.open(context);
    }

    /** May emit null, and may emit records before it throws. */
    public void deserialize(byte[] payload, Collector<T> out) throws IOException {
        AvroDecoders avro = avroDecoders;
        if (avro == null) {
            avro = AvroDecoders.find(format);
            avroDecoders = avro;
            splitter = createSplitter(avro);
        }
        if (splitter == null && avro.isEmpty()) {
            format.deserialize(payload, out);
            return;
        }
        for (byte[] part : splitter == null ? List.of(payload) : splitter.split(payload)) {
            try {
                avro.<T>decodeWhole(records -> format.deserialize(part, records), out);
            } catch (IOException e) {
                if (splitter instanceof JsonSplitter && avro.isEmpty()) {
                    checkFailureIsRepeatable(part);
                }
                throw e;
            }
        }
    }

    /**
     * Flink's JSON parser reports any error in a field, even a full heap, as a parse error without
     * its cause. So the payload is only at fault if it fails again, and without the full collection
     * that precedes every {@link OutOfMemoryError}.
     */
    private void checkFailureIsRepeatable(byte[] json) throws IOException {
        long fullCollectionCount = getFullCollectionCount();
        try {
            format.deserialize(json, new ListCollector<>(new ArrayList<>()));
        } catch (IOException e) {
            if (getFullCollectionCount() == fullCollectionCount) {
                return;
            }
        }
        throw new IOException(
                new OutOfMemoryError(
                        "The JSON format failed on "
                                + json.length
                                + " bytes, probably for lack of heap"));
    }

    private static long getFullCollectionCount() {
        return FULL_COLLECTORS.stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    private @Nullable PayloadSplitter createSplitter(AvroDecoders avro) {
        if (isImplementedIn("org.apache.flink.formats.json.")
                || (isImplementedIn("org.apache.flink.formats.avro.") && avro.hasJsonEncoding())) {
            return new JsonSplitter();
        }
        return isImplementedIn("org.apache.flink.formats.csv.") ? CsvSplitter.create(format) : null;
    }

    /** A subclass that overrides {@code deserialize} may take another kind of payload. */
    private boolean isImplementedIn(String packagePrefix) {
        List<String> declaringClasses =
                Stream.of(format.getClass().getMethods())
                        .filter(method ->
                                method.getName().equals("deserialize") && !method.isBridge())
                        .map(method -> method.getDeclaringClass().getName())
                        .filter(name -> !name.startsWith("org.apache.flink.api."))
                        .toList();
        return !declaringClasses.isEmpty()
                && declaringClasses.stream().allMatch(name -> name.startsWith(packagePrefix));
    }

    public TypeInformation<T> getProducedType() {
        return format.getProducedType();
    }
}
