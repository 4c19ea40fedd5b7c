package io.github.flink.gcp.connector.bigquery.sink.columns;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.cloud.bigquery.storage.v1.AnnotationsProto;
import com.google.cloud.bigquery.storage.v1.TableFieldSchema;
import com.google.cloud.bigquery.storage.v1.TableFieldSchema.Mode;
import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import io.github.flink.gcp.connector.bigquery.Fields;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/**
 * Matches the fields of an input to a table's columns by name, and describes the rows that result.
 */
@Internal
public final class Binder {
    private static final Pattern PROTO_NAME = Pattern.compile("[A-Za-z_]\\w*");

    private final boolean defaultsApply;
    private final String addFieldsOption;
    private final String relaxOption;

    /**
     * With {@code defaultsApply}, a null stands for its column's default. The options are for
     * messages.
     */
    public Binder(boolean defaultsApply, String addFieldsOption, String relaxOption) {
        this.defaultsApply = defaultsApply;
        this.addFieldsOption = addFieldsOption;
        this.relaxOption = relaxOption;
    }

    /**
     * Returns one column per input field, in its order, or throws an {@link
     * IllegalArgumentException}.
     */
    public List<Column> bind(List<InputField> input, List<TableFieldSchema> table) {
        return bind(input, table, "");
    }

    private List<Column> bind(List<InputField> input, List<TableFieldSchema> table, String parent) {
        Map<String, TableFieldSchema> rest = new LinkedHashMap<>(Fields.byName(table));
        List<Column> columns = new ArrayList<>();
        for (InputField field : input) {
            String path = parent + field.name();
            TableFieldSchema column = rest.remove(Fields.fold(field.name()));
            checkArgument(
                    column != null,
                    "it has no column '%s' for the input's %s. To have it added, set %s",
                    path,
                    field.source,
                    addFieldsOption);
            checkArgument(
                    field.fits(column),
                    "column '%s' is %s, but the input has %s",
                    path,
                    Fields.describe(column),
                    field.source);
            boolean needsValue =
                    column.getMode() == Mode.REQUIRED && !(defaultsApply && hasDefault(column));
            List<TableFieldSchema> children = Fields.children(column);
            columns.add(
                    new Column(
                            column,
                            path,
                            field.number > 0 ? field.number : columns.size() + 1,
                            needsValue,
                            children.isEmpty()
                                    ? List.of()
                                    : bind(field.fields, children, path + ".")));
        }
        for (TableFieldSchema column : rest.values()) {
            checkArgument(
                    column.getMode() != Mode.REQUIRED || hasDefault(column),
                    "column '%s' is a REQUIRED %s, and the input lacks it. To have it made nullable, set %s",
                    parent + column.getName(),
                    Fields.describe(column),
                    relaxOption);
        }
        return columns;
    }

    private static boolean hasDefault(TableFieldSchema column) {
        return !column.getDefaultValueExpression().isEmpty();
    }

    /** Returns the highest field number that these columns take. */
    public static int lastNumber(List<Column> columns) {
        return columns.stream().mapToInt(column -> column.number).max().orElse(0);
    }

    /** Returns the self-contained proto2 descriptor that an append must carry. */
    public static DescriptorProto.Builder describe(List<Column> columns) {
        DescriptorProto.Builder root = DescriptorProto.newBuilder().setName("Row");
        addFields(root, columns, root);
        return root;
    }

    private static void addFields(
            DescriptorProto.Builder message, List<Column> columns, DescriptorProto.Builder root) {
        for (Column column : columns) {
            FieldDescriptorProto.Builder field =
                    message.addFieldBuilder()
                            .setNumber(column.number)
                            .setType(wireType(column.schema))
                            .setLabel(
                                    column.isRepeated()
                                            ? FieldDescriptorProto.Label.LABEL_REPEATED
                                            : FieldDescriptorProto.Label.LABEL_OPTIONAL);
            String name = column.schema.getName();
            if (PROTO_NAME.matcher(name).matches()) {
                field.setName(Fields.fold(name));
            } else {
                field.setName(
                        "col_"
                                + Base64.getUrlEncoder()
                                        .withoutPadding()
                                        .encodeToString(name.getBytes(UTF_8))
                                        .replace('-', '_'));
                field.getOptionsBuilder().setExtension(AnnotationsProto.columnName, name);
            }
            if (!column.children().isEmpty()) {
                // Upper case, so that no field's name can clash with it.
                field.setTypeName("Struct" + root.getNestedTypeCount());
                addFields(
                        root.addNestedTypeBuilder().setName(field.getTypeName()),
                        column.children(),
                        root);
            }
        }
    }

    private static FieldDescriptorProto.Type wireType(TableFieldSchema column) {
        return switch (Fields.hasPicoseconds(column)
                ? TableFieldSchema.Type.STRING
                : column.getType()) {
            case BOOL -> FieldDescriptorProto.Type.TYPE_BOOL;
            case INT64, TIME, DATETIME, TIMESTAMP -> FieldDescriptorProto.Type.TYPE_INT64;
            case DATE -> FieldDescriptorProto.Type.TYPE_INT32;
            case DOUBLE -> FieldDescriptorProto.Type.TYPE_DOUBLE;
            case BYTES, NUMERIC, BIGNUMERIC -> FieldDescriptorProto.Type.TYPE_BYTES;
            case STRUCT, RANGE -> FieldDescriptorProto.Type.TYPE_MESSAGE;
            default -> FieldDescriptorProto.Type.TYPE_STRING;
        };
    }
}
