package io.github.flink.gcp.connector.base.failure;

import com.google.common.base.Throwables;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/**
 * A record breaks a rule that a connector checks. Unlike the message of a serializer's exception,
 * this one never quotes the payload, and so may be logged.
 */
@Internal
public class BadRecordException extends IllegalArgumentException {
    private static final long serialVersionUID = 1L;

    public BadRecordException(String message) {
        super(message);
    }

    /** Throws one with this message unless the condition holds. */
    public static void require(boolean condition, String problem) {
        if (!condition) {
            throw new BadRecordException(problem);
        }
    }

    /** Returns one for a count beyond a service's limit. */
    public static BadRecordException tooLarge(
            String what, long count, String unit, String service, int limit) {
        return new BadRecordException(
                what + " has " + count + " " + unit + ", and " + service + " allows " + limit);
    }

    /**
     * Returns the cause to give a job's failure, which is logged. Flink's formats, and the
     * libraries that they call, quote the record. So of an exception that came through one, only
     * the kind and the place remain. What the user's own code says is the user's choice.
     */
    public static Throwable loggable(Throwable error) {
        if (Arrays.stream(error.getStackTrace())
                .map(StackTraceElement::getClassName)
                .takeWhile(name -> !name.startsWith("io.github.flink.gcp.connector."))
                .noneMatch(name -> name.startsWith("org.apache.flink."))) {
            return error;
        }
        Throwable root = Throwables.getRootCause(error);
        Throwable bare =
                new BadRecordException(
                        root.getClass().getName()
                                + ", whose message is left out since it may quote the record");
        bare.setStackTrace(root.getStackTrace());
        return bare;
    }

    /** Describes why a record could not be encoded, in words that are safe to log. */
    public static String describe(Exception error) {
        return error instanceof BadRecordException
                ? String.valueOf(error.getMessage())
                : "its serializer threw " + error.getClass().getName();
    }
}
