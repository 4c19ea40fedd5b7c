package io.github.flink.gcp.connector.base.failure;

import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The parts of a failed record that are the same for every service. */
@Internal
public abstract class AbstractFailedElement implements FailedElement {
    private final String connector;
    private final String destination;
    private final byte @Nullable [] payload;
    private final @Nullable Object element;
    private final String errorMessage;
    private final Throwable cause;

    protected AbstractFailedElement(
            String connector,
            String destination,
            byte @Nullable [] payload,
            @Nullable Object element,
            String errorMessage,
            Throwable cause) {
        this.connector = connector;
        this.destination = destination;
        this.element = element;
        this.payload = payload;
        this.errorMessage = errorMessage;
        this.cause = cause;
    }

    @Override
    public String getConnector() {
        return connector;
    }

    @Override
    public String describeDestination() {
        return destination;
    }

    @Override
    public byte @Nullable [] getPayloadBytes() {
        return payload;
    }

    @Override
    public @Nullable Object getElement() {
        return element;
    }

    @Override
    public String getErrorMessage() {
        return errorMessage;
    }

    @Override
    public Throwable getCause() {
        return cause;
    }

    /** Never includes the payload. */
    @Override
    public String toString() {
        return "record for " + describeDestination() + ": " + errorMessage;
    }
}
