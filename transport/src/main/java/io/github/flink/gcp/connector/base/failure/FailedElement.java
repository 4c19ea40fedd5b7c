package io.github.flink.gcp.connector.base.failure;

import com.google.common.base.Throwables;
import com.google.protobuf.Message;
import java.io.IOException;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/** A record that cannot be sent, whatever is tried. It is the handler's to keep. */
@PublicEvolving
public interface FailedElement {
    /** Returns the connector's SQL name, such as {@code pubsub}. */
    String getConnector();

    /** Returns the full name of the resource that the record was meant for. */
    String describeDestination();

    /** Returns the record in the service's protobuf form, or null if it could not be serialized. */
    byte @Nullable [] getPayloadBytes();

    /**
     * Returns the payload as a message that can be read without anything else, or null if there is
     * none.
     */
    @Nullable Message toMessage() throws IOException;

    /**
     * Returns the sink's input, or null if the service refused the record. With object reuse on, it
     * may change after the call.
     */
    @Nullable Object getElement();

    /** Returns what is wrong with the record, in words that are safe to log. */
    String getErrorMessage();

    /** Returns the serializer's exception or the service's status. */
    Throwable getCause();

    /** Returns the serializer's or the service's own words, which may quote the record. */
    default String describeCause() {
        return Throwables.getRootCause(getCause()).toString();
    }
}
