package io.github.flink.gcp.connector.bigtable.sink;

import com.google.bigtable.v2.CheckAndMutateRowRequest;
import com.google.bigtable.v2.MutateRowsRequest;
import com.google.bigtable.v2.ReadModifyWriteRowRequest;
import com.google.protobuf.Message;
import io.github.flink.gcp.connector.base.failure.AbstractFailedElement;
import io.github.flink.gcp.connector.bigtable.BigtableOptions;
import io.github.flink.gcp.connector.bigtable.TableDestination;
import java.io.IOException;
import java.util.Objects;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * A record that cannot be written. Its payload is a serialized {@code MutateRowsRequest.Entry}, or
 * for the other two sinks a {@code CheckAndMutateRowRequest} or {@code ReadModifyWriteRowRequest}
 * without a table.
 */
@PublicEvolving
public final class FailedMutation extends AbstractFailedElement {
    private final @Nullable TableDestination destination;

    private final WriteCall call;

    FailedMutation(
            @Nullable TableDestination destination,
            WriteCall call,
            byte @Nullable [] write,
            @Nullable Object element,
            String error,
            Throwable cause) {
        super(
                BigtableOptions.CONNECTOR,
                Objects.toString(destination, "an invalid table"),
                write,
                element,
                error,
                cause);
        this.call = call;
        this.destination = destination;
    }

    /** Returns the table, or null if the record named none that is valid. */
    public @Nullable TableDestination getDestination() {
        return destination;
    }

    @Override
    public @Nullable Message toMessage() throws IOException {
        byte[] write = getPayloadBytes();
        if (write == null) {
            return null;
        }
        return switch (call) {
            case MUTATE -> MutateRowsRequest.Entry.parseFrom(write);
            case CONDITIONAL -> CheckAndMutateRowRequest.parseFrom(write);
            default -> ReadModifyWriteRowRequest.parseFrom(write);
        };
    }
}
