package io.github.flink.gcp.connector.testkit.pubsub;

import com.google.common.base.Splitter;
import com.google.pubsub.v1.PubsubMessage;
import io.github.flink.gcp.connector.testkit.Rpc;
import io.grpc.Status;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The part of Pub/Sub's filter language that the fake has: conditions on attributes, joined by AND.
 */
final class MessageFilter {
    private static final Pattern CONDITION =
            Pattern.compile(
                    "attributes\\.([\\w-]+)\\s*(!?=)\\s*\"([^\"\\\\]*)\"|attributes:([\\w-]+)");

    private MessageFilter() {}

    static Predicate<PubsubMessage> parse(String filter) {
        return Splitter.on(" AND ")
                .trimResults()
                .omitEmptyStrings()
                .splitToStream(filter)
                .map(MessageFilter::condition)
                .reduce(message -> true, Predicate::and);
    }

    private static Predicate<PubsubMessage> condition(String text) {
        Matcher parts = CONDITION.matcher(text);
        if (!parts.matches()) {
            throw Rpc.error(
                    Status.Code.UNIMPLEMENTED,
                    "The fake's filters have only attributes:k, attributes.k = \"v\", != and AND");
        }
        return message ->
                parts.group(4) != null
                        ? message.containsAttributes(parts.group(4))
                        : parts.group(3).equals(message.getAttributesMap().get(parts.group(1)))
                                == parts.group(2).equals("=");
    }
}
