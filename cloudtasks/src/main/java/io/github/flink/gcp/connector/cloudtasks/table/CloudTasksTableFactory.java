package io.github.flink.gcp.connector.cloudtasks.table;

import com.google.common.collect.Iterables;
import io.github.flink.gcp.connector.base.table.TableFactory;
import io.github.flink.gcp.connector.base.table.TableOptions;
import io.github.flink.gcp.connector.cloudtasks.sink.CloudTasksOptions;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.factories.SerializationFormatFactory;

/** The SQL connector {@code cloud-tasks}. */
@Internal
public final class CloudTasksTableFactory extends TableFactory {
    public CloudTasksTableFactory() {
        super(
                CloudTasksOptions.CONNECTOR,
                Iterables.concat(CloudTasksOptions.ALL, TargetOptions.ALL),
                Set.of(FactoryUtil.FORMAT),
                CloudTasksOptions.CHANGEABLE);
    }

    @Override
    protected DynamicTableSink createSink(Context context) {
        FactoryUtil.TableFactoryHelper helper = TableOptions.helper(this, context);
        EncodingFormat<SerializationSchema<RowData>> format =
                helper.discoverOptionalEncodingFormat(
                                SerializationFormatFactory.class, FactoryUtil.FORMAT)
                        .orElse(null);
        helper.validate();
        String formatName = helper.getOptions().getOptional(FactoryUtil.FORMAT).orElse("");
        return plan(
                helper, settings -> new CloudTasksTableSink(settings, context, format, formatName));
    }
}
