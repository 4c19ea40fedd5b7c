package io.github.flink.gcp.connector.pubsub.sink;

import io.github.flink.gcp.connector.base.options.OptionsBuilder;
import io.github.flink.gcp.connector.base.options.Settings;
import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;

/** The settings of topics that the sink creates. An existing topic is never changed. */
@PublicEvolving
public final class TopicCreateOptions {
    private final Settings settings;

    private TopicCreateOptions(Settings settings) {
        this.settings = settings;
    }

    @Internal
    public Settings settings() {
        return settings;
    }

    /** Returns a builder that holds the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Builds {@link TopicCreateOptions}. */
    @PublicEvolving
    public static final class Builder extends OptionsBuilder<Builder> {

        private Builder() {}

        /**
         * Sets how long the topic keeps messages for later subscriptions to replay, which is
         * billed: 10 minutes to 31 days, or zero for not at all. The default is 24 hours.
         */
        public Builder messageRetention(Duration retention) {
            return set(PubSubSinkOptions.RETENTION, retention);
        }

        /** Encrypts messages with the Cloud KMS key of this full name. */
        public Builder kmsKeyName(String name) {
            return set(PubSubSinkOptions.KMS_KEY, name);
        }

        /** Stores messages in these regions only. */
        public Builder allowedPersistenceRegions(List<String> regions) {
            return set(PubSubSinkOptions.REGIONS, regions);
        }

        /** Makes Pub/Sub refuse calls that arrive outside the allowed regions. */
        public Builder enforceInTransit(boolean enforce) {
            return set(PubSubSinkOptions.ENFORCE_IN_TRANSIT, enforce);
        }

        /** Returns the options. */
        public TopicCreateOptions build() {
            return new TopicCreateOptions(settings());
        }
    }
}
