package io.github.flink.gcp.connector.pubsub.deadletter;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.base.failure.DeadLetterOptions;
import io.github.flink.gcp.connector.base.failure.DeadLetterQueueFactory;
import io.github.flink.gcp.connector.base.options.ConnectionOptions;
import io.github.flink.gcp.connector.base.options.Option;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.base.sink.SinkOptions;
import io.github.flink.gcp.connector.pubsub.PubSubResource;
import io.github.flink.gcp.connector.pubsub.sink.PubSubSinkOptions;
import io.github.flink.gcp.connector.pubsub.sink.TopicDestination;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Makes the queue of a table of any connector, with that table's credentials. */
@Internal
public final class TableDeadLetters implements DeadLetterQueueFactory {
    private static final List<Option<?>> SHARED =
            ImmutableList.<Option<?>>builder()
                    .add(
                            ConnectionOptions.QUOTA_PROJECT,
                            SinkOptions.STALL_TIMEOUT,
                            SinkOptions.CREATE_DISPOSITION)
                    .addAll(
                            Iterables.filter(
                                    PubSubSinkOptions.CREATION,
                                    option -> option != PubSubSinkOptions.RETENTION))
                    .build();

    @Override
    public PubSubDeadLetterQueue create(String connector, Settings table, @Nullable RowType rows) {
        Settings settings = table.only(SHARED).with(connection(connector, table));
        TopicDestination topic =
                ConnectionOptions.resource(
                        table,
                        DeadLetterOptions.TOPIC,
                        table.require(DeadLetterOptions.TOPIC),
                        TopicDestination::of);
        return new PubSubDeadLetterQueue(settings, topic, rows);
    }

    private static Settings connection(String connector, Settings table) {
        Settings own = table.only(List.of());
        if (table.has(DeadLetterOptions.EMULATOR_ENDPOINT)) {
            own.set(
                    ConnectionOptions.EMULATOR_ENDPOINT,
                    table.require(DeadLetterOptions.EMULATOR_ENDPOINT));
            return own;
        }
        if (table.has(DeadLetterOptions.ENDPOINT)) {
            own.set(ConnectionOptions.ENDPOINT, table.require(DeadLetterOptions.ENDPOINT));
        } else if (connector.equals(PubSubResource.SERVICE)) {
            own =
                    table.only(
                            List.of(
                                    ConnectionOptions.EMULATOR_ENDPOINT,
                                    ConnectionOptions.ENDPOINT));
        } else {
            own = table.only(List.of(ConnectionOptions.EMULATOR_ENDPOINT));
        }
        return own.with(
                table.only(List.of(ConnectionOptions.KEY_FILE, ConnectionOptions.IMPERSONATE)));
    }
}
