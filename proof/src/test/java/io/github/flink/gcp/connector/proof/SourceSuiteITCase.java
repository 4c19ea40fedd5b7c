package io.github.flink.gcp.connector.proof;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Subscription;
import io.github.flink.gcp.connector.bigquery.source.BigQuerySource;
import io.github.flink.gcp.connector.bigquery.source.serializer.AvroRecordDeserializationSchema;
import io.github.flink.gcp.connector.bigtable.TableDestination;
import io.github.flink.gcp.connector.bigtable.source.BigtableChangeStreamSource;
import io.github.flink.gcp.connector.bigtable.source.BigtableSource;
import io.github.flink.gcp.connector.bigtable.source.StartPosition;
import io.github.flink.gcp.connector.bigtable.source.serializer.BigtableChange;
import io.github.flink.gcp.connector.bigtable.source.serializer.BigtableRow;
import io.github.flink.gcp.connector.bigtable.source.serializer.ReadSchema;
import io.github.flink.gcp.connector.pubsub.source.OrderingMode;
import io.github.flink.gcp.connector.pubsub.source.PubSubSource;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.testkit.bigquery.FakeTable;
import java.time.Duration;
import java.util.List;
import org.apache.avro.generic.GenericRecord;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.connector.testframe.environment.MiniClusterTestEnvironment;
import org.apache.flink.connector.testframe.external.ExternalContextFactory;
import org.apache.flink.connector.testframe.external.ExternalSystemSplitDataWriter;
import org.apache.flink.connector.testframe.external.source.DataStreamSourceExternalContext;
import org.apache.flink.connector.testframe.external.source.TestingSourceSettings;
import org.apache.flink.connector.testframe.junit.annotations.TestContext;
import org.apache.flink.connector.testframe.junit.annotations.TestEnv;
import org.apache.flink.connector.testframe.junit.annotations.TestSemantics;
import org.apache.flink.connector.testframe.testsuites.SourceTestSuiteBase;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * Flink's own suite for sources. Each source takes the tests of its boundedness, and skips the
 * others.
 */
@EnabledIfSystemProperty(named = "long", matches = "true")
class SourceSuiteITCase extends SourceTestSuiteBase<String> {
    private static final String TOPIC = "projects/acme/topics/clicks";
    private static final String SUBSCRIPTION = "projects/acme/subscriptions/ordered";
    private static final String USERS = "projects/acme/instances/main/tables/users";

    @TestEnv MiniClusterTestEnvironment flink = new MiniClusterTestEnvironment();

    @TestSemantics
    CheckpointingMode[] semantics = {
        CheckpointingMode.AT_LEAST_ONCE, CheckpointingMode.EXACTLY_ONCE
    };

    /** A split is an ordering key. */
    @TestContext
    ExternalContextFactory<Service> pubSub =
            test ->
                    new Service("Pub/Sub") {
                        @Override
                        Source<String, ?, ?> create(TestingSourceSettings settings) {
                            assumeTrue(
                                    CheckpointingMode.valueOf(
                                                    settings.getCheckpointingMode().name())
                                            == CheckpointingMode.AT_LEAST_ONCE,
                                    "This source is at-least-once");
                            return PubSubSource.<String>builder()
                                    .subscription(SubscriptionDestination.of(SUBSCRIPTION))
                                    .orderingMode(OrderingMode.PER_KEY_PARALLEL)
                                    .deserializer(
                                            PubSubDeserializationSchema.payload(
                                                    new SimpleStringSchema()))
                                    .emulatorEndpoint(cloud.endpoint())
                                    .build();
                        }

                        @Override
                        void write(String text) {
                            cloud.pubSub()
                                    .publish(
                                            TOPIC,
                                            PubsubMessage.newBuilder()
                                                    .setData(ByteString.copyFromUtf8(text))
                                                    .setOrderingKey(text.substring(0, 1))
                                                    .build());
                        }
                    };

    /** A split is a read stream. */
    @TestContext
    ExternalContextFactory<Service> bigQuery =
            test ->
                    new Service("BigQuery") {
                        private final FakeTable table =
                                cloud.bigQuery().createTable("acme.shop.texts", "text STRING");

                        @Override
                        Source<String, ?, ?> create(TestingSourceSettings settings) {
                            cloud.bigQuery().faults().divideReads(200, 30);
                            return bigQuerySource(cloud.endpoint());
                        }

                        @Override
                        void write(String text) {
                            table.insert(text);
                        }
                    };

    /** A split is a tablet, here and for the change stream. */
    @TestContext
    ExternalContextFactory<Service> bigtable =
            test ->
                    new Service("Bigtable") {
                        @Override
                        Source<String, ?, ?> create(TestingSourceSettings settings) {
                            return scan(cloud.endpoint());
                        }
                    };

    @TestContext
    ExternalContextFactory<Service> changes =
            test ->
                    new Service("Bigtable changes") {
                        @Override
                        Source<String, ?, ?> create(TestingSourceSettings settings) {
                            return changeStream(cloud.endpoint());
                        }
                    };

    static Source<String, ?, ?> bigQuerySource(String endpoint) {
        return BigQuerySource.<String>builder()
                .table(
                        io.github.flink.gcp.connector.bigquery.TableDestination.of(
                                "acme.shop.texts"))
                .deserializer(new Texts())
                .emulatorEndpoint(endpoint)
                .build();
    }

    static Source<String, ?, ?> scan(String endpoint) {
        return BigtableSource.<String>builder()
                .table(TableDestination.of(USERS))
                .deserializer(ReadSchema.of(Types.STRING, BigtableRow::keyAsString))
                .emulatorEndpoint(endpoint)
                .build();
    }

    static Source<String, ?, ?> changeStream(String endpoint) {
        return BigtableChangeStreamSource.<String>builder()
                .table(TableDestination.of(USERS))
                .startPosition(StartPosition.ago(Duration.ofMinutes(10)))
                .deserializer(ReadSchema.of(Types.STRING, BigtableChange::keyAsString))
                .emulatorEndpoint(endpoint)
                .build();
    }

    private static final class Texts extends AvroRecordDeserializationSchema<String> {
        private static final long serialVersionUID = 1L;

        @Override
        public void deserialize(GenericRecord row, Collector<String> output) {
            output.collect(row.get("text").toString());
        }

        @Override
        public TypeInformation<String> getProducedType() {
            return Types.STRING;
        }
    }

    abstract static class Service extends SuiteContext
            implements DataStreamSourceExternalContext<String> {
        Service(String name) {
            super(name);
            cloud.pubSub().createTopic(TOPIC);
            cloud.pubSub()
                    .createSubscription(
                            Subscription.newBuilder()
                                    .setName(SUBSCRIPTION)
                                    .setTopic(TOPIC)
                                    .setEnableMessageOrdering(true)
                                    .build());
            cloud.bigtable().createTable(USERS, "cf").divideAt("1", "2", "3");
        }

        abstract Source<String, ?, ?> create(TestingSourceSettings settings);

        void write(String text) {
            cloud.bigtable().table(USERS).put(text, "cf", "q", "");
        }

        @Override
        public Source<String, ?, ?> createSource(TestingSourceSettings settings) {
            Source<String, ?, ?> source = create(settings);
            assumeTrue(
                    source.getBoundedness() == settings.getBoundedness(),
                    "This source is " + source.getBoundedness());
            return source;
        }

        @Override
        public ExternalSystemSplitDataWriter<String> createSourceSplitDataWriter(
                TestingSourceSettings settings) {
            return new ExternalSystemSplitDataWriter<>() {
                @Override
                public void writeRecords(List<String> records) {
                    records.forEach(Service.this::write);
                }

                @Override
                public void close() {}
            };
        }

        @Override
        public List<String> generateTestData(TestingSourceSettings settings, int split, long seed) {
            return texts(split, seed);
        }
    }
}
