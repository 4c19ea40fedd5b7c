package io.github.flink.gcp.connector.pubsub.sink;

import io.github.flink.gcp.connector.pubsub.PubSubResource;
import org.apache.flink.annotation.Public;
import org.jspecify.annotations.Nullable;

/** A topic. Its {@link #toString()} is the full resource name. */
@Public
public final class TopicDestination extends PubSubResource {
    private static final long serialVersionUID = 1L;

    private TopicDestination(@Nullable String project, String topic) {
        super("topic", project, topic);
    }

    /**
     * Returns the topic with this id in a project. A full name in place of the id wins over it.
     *
     * @throws IllegalArgumentException if Pub/Sub allows no such name
     */
    public static TopicDestination of(@Nullable String project, String topic) {
        return new TopicDestination(project, topic);
    }

    /** Returns the topic with a name of the form {@code projects/acme/topics/clicks}. */
    public static TopicDestination of(String name) {
        return new TopicDestination(null, name);
    }

    /** Returns the topic's id. */
    public String getTopic() {
        return id(0);
    }
}
