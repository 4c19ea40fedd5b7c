package io.github.flink.gcp.connector.bigtable.sink;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.bigtable.v2.MutateRowsResponse;
import com.google.bigtable.v2.MutateRowsResponse.Entry;
import com.google.bigtable.v2.RateLimitInfo;
import com.google.protobuf.InvalidProtocolBufferException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import io.grpc.Status;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the responses to one MutateRows call say of each entry. Used on the call's I/O thread. */
final class EntryStatuses {
    private static final Outcome UNREPORTED =
            Outcome.of(Status.INTERNAL.withDescription("Bigtable reported no status for an entry"));

    final BitSet arrived;
    @Nullable RateLimitInfo rateLimit;

    private final int count;
    private final Map<Status.Code, Outcome> errors = new EnumMap<>(Status.Code.class);
    private final BitSet refused = new BitSet();

    EntryStatuses(int count) {
        this.count = count;
        this.arrived = new BitSet(count);
    }

    void read(byte[] response) {
        WireReader fields = new WireReader().reset(response);
        WireReader entry = new WireReader();
        try {
            while (fields.next()) {
                if (fields.field() == MutateRowsResponse.ENTRIES_FIELD_NUMBER) {
                    readEntry(entry.enter(fields));
                } else if (fields.field() == MutateRowsResponse.RATE_LIMIT_INFO_FIELD_NUMBER) {
                    rateLimit = RateLimitInfo.parseFrom(fields.copy());
                }
            }
        } catch (InvalidProtocolBufferException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void readEntry(WireReader entry) throws InvalidProtocolBufferException {
        long index = 0;
        Outcome outcome = Outcome.OK;
        while (entry.next()) {
            if (entry.field() == Entry.INDEX_FIELD_NUMBER) {
                index = entry.number();
            } else if (entry.field() == Entry.STATUS_FIELD_NUMBER && entry.length() > 0) {
                outcome = Outcome.of(com.google.rpc.Status.parseFrom(entry.copy()));
            }
        }
        checkArgument(index >= 0 && index < count, "A status is for entry %s of %s", index, count);
        if (outcome.isOk()) {
            arrived.set((int) index);
        } else {
            refused.set((int) index);
            errors.put(outcome.code(), outcome);
        }
    }

    boolean allArrived() {
        return arrived.cardinality() == count;
    }

    boolean someUnreported() {
        BitSet reported = (BitSet) arrived.clone();
        reported.or(refused);
        return reported.cardinality() < count;
    }

    /** Returns one outcome per kind of error among the entries that have not arrived. */
    List<Outcome> errors(Outcome call) {
        List<Outcome> all = new ArrayList<>(errors.values());
        if (someUnreported()) {
            all.add(0, call.isOk() ? UNREPORTED : call);
        }
        return all;
    }
}
