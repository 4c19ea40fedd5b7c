package io.github.flink.gcp.connector.bigquery.sink;

import com.google.cloud.bigquery.storage.v1.AppendRowsRequest;
import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import io.github.flink.gcp.connector.base.failure.AbstractFailedElement;
import io.github.flink.gcp.connector.base.failure.BadRecordException;
import io.github.flink.gcp.connector.bigquery.BigQueryOptions;
import io.github.flink.gcp.connector.bigquery.Fields;
import io.github.flink.gcp.connector.bigquery.TableDestination;
import io.github.flink.gcp.connector.bigquery.sink.append.RowFormat;
import io.grpc.Status;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** A record that cannot be written. Its payload, if it got that far, is the row as protobuf. */
@PublicEvolving
public final class FailedRow extends AbstractFailedElement {
    private static final List<String> TOPICS =
            List.of(
                    "maximum length",
                    "required",
                    "out of range",
                    "partition",
                    "json",
                    "geography",
                    "interval",
                    "utf-8",
                    "too large");

    private final @Nullable String serviceMessage;
    private final @Nullable TableDestination destination;
    private final @Nullable DescriptorProto descriptor;

    /** A record that was not sent. */
    FailedRow(@Nullable TableDestination destination, Object element, Exception error) {
        super(
                BigQueryOptions.CONNECTOR,
                Objects.toString(destination, "an invalid table"),
                null,
                element,
                BadRecordException.describe(error),
                error);
        this.destination = destination;
        this.descriptor = null;
        this.serviceMessage = null;
    }

    /**
     * A row that BigQuery refused. Its words can quote values, so they stay out of what may be
     * logged.
     */
    FailedRow(RowFormat format, byte[] row, String error) {
        super(
                BigQueryOptions.CONNECTOR,
                format.table.toString(),
                row,
                null,
                "BigQuery refused the row" + columnsIn(error, format.descriptor) + topicsIn(error),
                Status.INVALID_ARGUMENT.asException());
        this.serviceMessage = error;
        this.destination = format.table;
        this.descriptor = format.descriptor;
    }

    private static String columnsIn(String error, DescriptorProto row) {
        Set<String> words = Set.copyOf(Splitter.onPattern("\\W+").splitToList(Fields.fold(error)));
        String named =
                row.getFieldList().stream()
                        .map(FieldDescriptorProto::getName)
                        .filter(words::contains)
                        .collect(Collectors.joining("', '"));
        return named.isEmpty() ? "" : ", naming column '" + named + "'";
    }

    private static String topicsIn(String error) {
        String topics =
                TOPICS.stream()
                        .filter(Fields.fold(error)::contains)
                        .collect(Collectors.joining(", "));
        return topics.isEmpty() ? "" : " (" + topics + ")";
    }

    /** Returns BigQuery's own words, which may quote the row, or null if it was not sent. */
    public @Nullable String getServiceMessage() {
        return serviceMessage;
    }

    /** Returns the table, or null if the record named none that is valid. */
    public @Nullable TableDestination getDestination() {
        return destination;
    }

    /** Returns the description of the payload's fields, or null if there is no payload. */
    public @Nullable DescriptorProto getDescriptor() {
        return descriptor;
    }

    /** Returns the row with its descriptor, as an append takes them. */
    @Override
    public AppendRowsRequest.@Nullable ProtoData toMessage() {
        byte[] row = getPayloadBytes();
        if (row == null) {
            return null;
        }
        AppendRowsRequest.ProtoData.Builder data = AppendRowsRequest.ProtoData.newBuilder();
        data.getWriterSchemaBuilder().setProtoDescriptor(descriptor);
        data.getRowsBuilder().addSerializedRows(ByteString.copyFrom(row));
        return data.build();
    }

    @Override
    public String describeCause() {
        return serviceMessage != null ? serviceMessage : super.describeCause();
    }
}
