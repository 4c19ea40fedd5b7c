package io.github.flink.gcp.connector.cloudtasks.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.Set;
import java.util.StringJoiner;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.SerializationFormatFactory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;

/** The format {@code form-urlencoded}: one field per column or array element, nulls left out. */
@Internal
public final class FormUrlEncodedFactory implements SerializationFormatFactory {
    static final String IDENTIFIER = "form-urlencoded";

    @Override
    public String factoryIdentifier() {
        return IDENTIFIER;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public EncodingFormat<SerializationSchema<RowData>> createEncodingFormat(
            DynamicTableFactory.Context context, ReadableConfig options) {
        return new EncodingFormat<>() {
            @Override
            public SerializationSchema<RowData> createRuntimeEncoder(
                    DynamicTableSink.Context sink, DataType type) {
                return new Encoder((RowType) type.getLogicalType());
            }

            @Override
            public ChangelogMode getChangelogMode() {
                return ChangelogMode.insertOnly();
            }
        };
    }

    private static final class Encoder implements SerializationSchema<RowData> {
        private static final long serialVersionUID = 1L;

        private final String[] prefixes;
        private final boolean[] repeated;

        Encoder(RowType row) {
            prefixes = new String[row.getFieldCount()];
            repeated = new boolean[prefixes.length];
            for (int i = 0; i < prefixes.length; i++) {
                String name = row.getFieldNames().get(i);
                LogicalType type = row.getTypeAt(i);
                prefixes[i] = URLEncoder.encode(name, UTF_8) + "=";
                repeated[i] = type instanceof ArrayType;
                if (!(repeated[i] ? ((ArrayType) type).getElementType() : type)
                        .is(LogicalTypeFamily.CHARACTER_STRING)) {
                    throw new ValidationException(
                            String.format(
                                    "The format %s takes STRING and ARRAY<STRING> columns, but '%s' is %s. Declare it as one of those, and CAST its values.",
                                    IDENTIFIER, name, type));
                }
            }
        }

        @Override
        public byte[] serialize(RowData row) {
            StringJoiner form = new StringJoiner("&");
            for (int i = 0; i < prefixes.length; i++) {
                if (row.isNullAt(i)) {
                    continue;
                }
                ArrayData values =
                        repeated[i]
                                ? row.getArray(i)
                                : new GenericArrayData(new Object[] {row.getString(i)});
                for (int j = 0; j < values.size(); j++) {
                    if (!values.isNullAt(j)) {
                        form.add(
                                prefixes[i]
                                        + URLEncoder.encode(values.getString(j).toString(), UTF_8));
                    }
                }
            }
            return form.toString().getBytes(UTF_8);
        }
    }
}
