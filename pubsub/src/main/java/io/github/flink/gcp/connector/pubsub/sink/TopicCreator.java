package io.github.flink.gcp.connector.pubsub.sink;

import static io.github.flink.gcp.connector.pubsub.PubSubResource.PROPAGATION;

import com.google.common.cache.CacheBuilder;
import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.Topic;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.CreateDisposition;
import io.github.flink.gcp.connector.base.sink.KnownDestinations;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.transport.Connection;
import io.github.flink.gcp.connector.transport.MissingResourceException;
import io.github.flink.gcp.connector.transport.Outcome;
import io.github.flink.gcp.connector.transport.Routing;
import io.github.flink.gcp.connector.transport.Worker;
import io.github.flink.gcp.connector.transport.send.Verdict;
import io.github.flink.gcp.connector.transport.wire.ProtoTimes;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Answers NOT_FOUND from Publish: creates the topic, once for all batches, unless the job has known
 * it. Thread-safe.
 */
final class TopicCreator {
    private static final Logger LOG = LoggerFactory.getLogger(TopicCreator.class);
    private static final Duration DEADLINE = Duration.ofSeconds(30);

    private final Connection connection;
    private final Settings settings;
    private final KnownDestinations knownTopics;
    private final Map<TopicDestination, CompletableFuture<Outcome>> recent =
            CacheBuilder.newBuilder()
                    .expireAfterWrite(30, TimeUnit.SECONDS)
                    .<TopicDestination, CompletableFuture<Outcome>>build()
                    .asMap();

    /** Asks the JobManager, which an I/O thread may not wait for. */
    private final Worker worker = new Worker("topics");

    TopicCreator(Connection connection, Settings settings, KnownDestinations knownTopics) {
        this.knownTopics = knownTopics;
        this.connection = connection;
        this.settings = settings;
    }

    void onMissing(TopicDestination topic, Outcome notFound, Consumer<Verdict> reply) {
        if (settings.require(SinkOptions.CREATE_DISPOSITION) == CreateDisposition.CREATE_NEVER) {
            String advice =
                    "Create it, or set "
                            + settings.nameOf(SinkOptions.CREATE_DISPOSITION)
                            + " to create-if-needed.";
            reply.accept(Verdict.failed(notFound, missing(topic, advice, notFound)));
            return;
        }
        worker.execute(() -> {
            try {
                createUnlessKnown(topic, notFound, reply);
            } catch (IOException e) {
                reply.accept(Verdict.failed(notFound, e));
            }
        });
    }

    private void createUnlessKnown(
            TopicDestination topic, Outcome notFound, Consumer<Verdict> reply) throws IOException {
        CompletableFuture<Outcome> creation = recent.get(topic);
        if (creation == null && knownTopics.contains(topic.toString())) {
            // It may instead be new, and not yet visible everywhere.
            reply.accept(
                    Verdict.retryFor(
                            PROPAGATION,
                            notFound,
                            new IOException(
                                    "Topic "
                                            + topic
                                            + " does not exist. "
                                            + KnownDestinations.describeDeletion(settings),
                                    notFound.asException())));
            return;
        }
        if (creation == null) {
            creation = new CompletableFuture<>();
            recent.put(topic, creation);
            create(topic, creation);
        }
        var unused =
                creation.thenAccept(created -> reply.accept(verdict(topic, notFound, created)));
    }

    void close() {
        worker.close();
    }

    private void create(TopicDestination topic, CompletableFuture<Outcome> result) {
        Topic wanted = definition(topic);
        connection.call(
                PublisherGrpc.getCreateTopicMethod(),
                new Routing("name", topic.toString()),
                connection.within(DEADLINE),
                wanted,
                (outcome, created) -> {
                    if (outcome.isOk()) {
                        knownTopics.add(topic.toString());
                        warnCreated(topic);
                    } else if (outcome.code() == Status.Code.ALREADY_EXISTS) {
                        knownTopics.add(topic.toString());
                        compareWithExisting(wanted);
                    } else {
                        recent.remove(topic);
                    }
                    result.complete(outcome);
                });
    }

    private static Verdict verdict(TopicDestination topic, Outcome notFound, Outcome creation) {
        if (creation.isOk() || creation.code() == Status.Code.ALREADY_EXISTS) {
            String advice =
                    "It was created, but did not appear in " + PROPAGATION.toSeconds() + " s.";
            return Verdict.retryFor(
                    PROPAGATION,
                    notFound,
                    new IOException(
                            "Topic " + topic + " does not exist. " + advice,
                            notFound.asException()));
        }
        if (creation.isTransient()) {
            return Verdict.retry(creation);
        }
        IOException refusal = creation.asFailure("create it", "pubsub.topics.create");
        return Verdict.failed(creation, missing(topic, refusal.getMessage(), creation));
    }

    private static IOException missing(
            TopicDestination topic, @Nullable String advice, Outcome outcome) {
        return new MissingResourceException(
                "Topic " + topic + " does not exist. " + advice, outcome.asException());
    }

    private Topic definition(TopicDestination topic) {
        Topic.Builder definition = Topic.newBuilder().setName(topic.toString());
        Duration retention = settings.require(PubSubSinkOptions.RETENTION);
        if (!retention.isZero()) {
            definition.setMessageRetentionDuration(ProtoTimes.toProto(retention));
        }
        if (settings.has(PubSubSinkOptions.KMS_KEY)) {
            definition.setKmsKeyName(settings.require(PubSubSinkOptions.KMS_KEY));
        }
        if (settings.has(PubSubSinkOptions.REGIONS)) {
            definition
                    .getMessageStoragePolicyBuilder()
                    .addAllAllowedPersistenceRegions(settings.require(PubSubSinkOptions.REGIONS))
                    .setEnforceInTransit(settings.require(PubSubSinkOptions.ENFORCE_IN_TRANSIT));
        }
        return definition.build();
    }

    private void warnCreated(TopicDestination topic) {
        Duration retention = settings.require(PubSubSinkOptions.RETENTION);
        String option = settings.nameOf(PubSubSinkOptions.RETENTION);
        if (retention.isZero()) {
            LOG.warn(
                    "Created topic {}. It has no subscription and {} is 0, so Pub/Sub discards"
                            + " every message until a subscription exists.",
                    topic,
                    option);
        } else {
            LOG.warn(
                    "Created topic {}. It has no subscription, so it retains messages for {}, and"
                            + " that retention is billed; {} changes it. To replay them, create a"
                            + " subscription and seek it back: gcloud pubsub subscriptions seek"
                            + " SUBSCRIPTION --time={}",
                    topic,
                    retention.toString().substring(2).toLowerCase(Locale.ROOT),
                    option,
                    Instant.now().minusSeconds(60).truncatedTo(ChronoUnit.SECONDS));
        }
    }

    /**
     * Somebody else was first, perhaps with other settings. Reading them needs an optional role.
     */
    private void compareWithExisting(Topic wanted) {
        connection.call(
                PublisherGrpc.getGetTopicMethod(),
                new Routing("topic", wanted.getName()),
                connection.within(DEADLINE),
                GetTopicRequest.newBuilder().setTopic(wanted.getName()).build(),
                (outcome, actual) -> {
                    if (actual != null) {
                        warnOfDifferences(wanted, actual);
                    }
                });
    }

    private static void warnOfDifferences(Topic wanted, Topic actual) {
        for (var setting : wanted.getAllFields().entrySet()) {
            if (!setting.getValue().equals(actual.getField(setting.getKey()))) {
                LOG.warn(
                        "Topic {} was created by somebody else, with another {} than this sink would use.",
                        wanted.getName(),
                        setting.getKey().getName());
            }
        }
    }
}
