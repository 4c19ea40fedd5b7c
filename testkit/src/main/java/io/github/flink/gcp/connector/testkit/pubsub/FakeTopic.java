package io.github.flink.gcp.connector.testkit.pubsub;

import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** A topic. Subscriptions refer to its messages by their position in the log. */
final class FakeTopic {
    final Topic definition;
    final List<PubsubMessage> log = new ArrayList<>();
    final List<FakeSubscription> subscriptions = new ArrayList<>();
    boolean deleted;
    Predicate<PubsubMessage> schema = message -> true;

    FakeTopic(Topic definition) {
        this.definition = definition;
    }
}
