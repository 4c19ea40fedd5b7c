package io.github.flink.gcp.connector.pubsub.source.deduplication;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import io.github.flink.gcp.connector.pubsub.source.serializer.MessageDecoder;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.api.java.typeutils.TupleTypeInfo;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Puts each record behind its {@link RecordHeader} and the two halves of its identity: a hash of
 * the subscription, the message's id and the record's index in the message. Stored ids depend on
 * how these are computed.
 */
@Internal
public final class IdentifyingDecoder<T> implements MessageDecoder<Tuple4<Integer, Long, Long, T>> {
    private static final long serialVersionUID = 1L;

    // Two seeds, so that an attribute never equals a message id.
    private static final HashFunction OF_MESSAGE_ID = Hashing.murmur3_128(0);
    private static final HashFunction OF_ATTRIBUTE = Hashing.murmur3_128(1);

    private final MessageDecoder<T> records;
    private final byte @Nullable [] attribute;
    private final boolean ordered;
    private transient @Nullable SubscriptionDestination lastSubscription;
    private transient long scope;

    /**
     * In an {@code ordered} source all messages of a key take the same way, and ids count per key.
     */
    public IdentifyingDecoder(
            PubSubDeserializationSchema<T> records, Settings settings, boolean ordered) {
        String name = settings.get(DeduplicationOptions.ID_ATTRIBUTE);
        this.records = MessageDecoder.of(records);
        this.attribute = name == null ? null : name.getBytes(UTF_8);
        this.ordered = ordered;
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) throws Exception {
        records.open(context);
    }

    @Override
    public void decode(
            IncomingMessage message,
            SubscriptionDestination subscription,
            Collector<Tuple4<Integer, Long, Long, T>> out)
            throws IOException {
        if (!subscription.equals(lastSubscription)) {
            lastSubscription = subscription;
            scope = OF_MESSAGE_ID.hashString(subscription.toString(), UTF_8).asLong();
        }
        WireReader own = attribute == null ? null : message.attribute(attribute);
        WireReader id = own != null ? own : message.field(PubsubMessage.MESSAGE_ID_FIELD_NUMBER);
        if (id == null) {
            throw new BadRecordException("it has no message id");
        }
        ByteBuffer hash =
                ByteBuffer.wrap(
                        (own != null ? OF_ATTRIBUTE : OF_MESSAGE_ID)
                                .hashBytes(message.array(), id.offset(), id.length())
                                .asBytes());
        long high = hash.getLong() ^ scope;
        WireReader key = ordered ? message.field(PubsubMessage.ORDERING_KEY_FIELD_NUMBER) : null;
        long ofKey =
                key == null || key.length() == 0
                        ? 0
                        : OF_MESSAGE_ID
                                .hashBytes(message.array(), key.offset(), key.length())
                                .asLong();
        long low = hash.getLong() ^ ofKey;
        Integer header =
                RecordHeader.encode(ofKey == 0 ? high : ofKey, message.getPublishBoundMillis());
        records.decode(
                message,
                subscription,
                new Collector<>() {
                    private long index;
                    private @Nullable Tuple4<Integer, Long, Long, T> last;

                    @Override
                    @SuppressWarnings("ReferenceEquality") // Detects a reused object.
                    public void collect(@Nullable T record) {
                        if (record == null) {
                            return;
                        }
                        if (last == null || last.f3 != record) {
                            last = Tuple4.of(header, high, low + index, record);
                        } else {
                            last.f2 = low + index;
                        }
                        index++;
                        out.collect(last);
                    }

                    @Override
                    public void close() {}
                });
    }

    @Override
    public TypeInformation<Tuple4<Integer, Long, Long, T>> getProducedType() {
        return new TupleTypeInfo<>(Types.INT, Types.LONG, Types.LONG, records.getProducedType());
    }
}
