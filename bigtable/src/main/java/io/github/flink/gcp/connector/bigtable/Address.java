package io.github.flink.gcp.connector.bigtable;

import com.google.bigtable.v2.FeatureFlags;
import com.google.common.base.Strings;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Message;
import com.google.rpc.ErrorInfo;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.grpc.Status;
import java.io.IOException;
import java.util.Base64;
import org.apache.flink.annotation.Internal;

/** A table with an app profile: what every data call names, in its headers and in its request. */
@Internal
public final class Address {
    public final TableDestination table;
    public final Routing routing;
    private final String profile;

    private Address(
            TableDestination table,
            Settings settings,
            Option<String> ownProfile,
            boolean flowControl) {
        this.table = table;
        this.profile =
                Strings.nullToEmpty(
                        settings.get(
                                settings.has(ownProfile)
                                        ? ownProfile
                                        : BigtableOptions.APP_PROFILE));
        FeatureFlags features =
                FeatureFlags.newBuilder()
                        .setReverseScans(true)
                        .setLastScannedRowResponses(true)
                        .setRoutingCookie(true)
                        .setRetryInfo(true)
                        .setMutateRowsRateLimit(flowControl)
                        .setMutateRowsRateLimit2(flowControl)
                        .build();
        this.routing =
                new Routing("table_name", table.tableName())
                        .and("app_profile_id", profile)
                        .with(
                                "bigtable-features",
                                Base64.getUrlEncoder().encodeToString(features.toByteArray()))
                        .echoing("x-goog-cbt-cookie");
    }

    public static Address forReading(Settings settings) {
        return new Address(
                BigtableOptions.requireTable(settings),
                settings,
                BigtableOptions.SCAN_APP_PROFILE,
                false);
    }

    public static Address forWriting(
            TableDestination table, Settings settings, boolean flowControl) {
        return new Address(table, settings, BigtableOptions.SINK_APP_PROFILE, flowControl);
    }

    /**
     * Fills in the fields that all requests have under the same names, though not the same numbers.
     */
    public <B extends Message.Builder> B name(B request) {
        Descriptor type = request.getDescriptorForType();
        String resource = table.getAuthorizedView() == null ? "table_name" : "authorized_view_name";
        request.setField(type.findFieldByName(resource), table.toString());
        request.setField(type.findFieldByName("app_profile_id"), profile);
        return request;
    }

    public Verdict judgeRead(Outcome outcome, String permission) {
        return outcome.isOk()
                ? Verdict.ACCEPTED
                : Verdict.retryOr(outcome, cannotRead(outcome, permission));
    }

    /** Returns the failure for an error of a read that is not transient. */
    public IOException cannotRead(Outcome outcome, String permission) {
        if (outcome.code() == Status.Code.NOT_FOUND) {
            return new MissingResourceException(
                    "Cannot read "
                            + table
                            + ": the table, its app profile or a column family that is read does not exist. Status: "
                            + outcome,
                    outcome.asException());
        }
        String largeRow =
                outcome.detail(ErrorInfo.getDefaultInstance())
                        .map(info -> info.getMetadataOrDefault("rowKeyBase64Encoded", ""))
                        .orElse("");
        if (!largeRow.isEmpty()) {
            return new MissingResourceException(
                    String.format(
                            "Cannot read row '%s' of %s: it is larger than the 256 MiB that Bigtable returns. Read fewer columns or versions, or leave its key out of the ranges. Status: %s",
                            Printable.of(Base64.getDecoder().decode(largeRow)), table, outcome),
                    outcome.asException());
        }
        return outcome.asFailure("read " + table, permission + " (roles/bigtable.reader)");
    }
}
