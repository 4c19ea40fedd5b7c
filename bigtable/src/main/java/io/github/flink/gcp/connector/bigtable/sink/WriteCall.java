package io.github.flink.gcp.connector.bigtable.sink;

import com.google.bigtable.v2.CheckAndMutateRowRequest;
import com.google.bigtable.v2.MutateRowsRequest;
import com.google.bigtable.v2.ReadModifyWriteRowRequest;
import org.apache.flink.annotation.Internal;

/** The three calls that write, with the fields in which a row's key and changes travel. */
@Internal
public enum WriteCall {
    MUTATE(
            MutateRowsRequest.Entry.ROW_KEY_FIELD_NUMBER,
            MutateRowsRequest.Entry.MUTATIONS_FIELD_NUMBER),
    CONDITIONAL(
            CheckAndMutateRowRequest.ROW_KEY_FIELD_NUMBER,
            CheckAndMutateRowRequest.TRUE_MUTATIONS_FIELD_NUMBER),
    READ_MODIFY_WRITE(
            ReadModifyWriteRowRequest.ROW_KEY_FIELD_NUMBER,
            ReadModifyWriteRowRequest.RULES_FIELD_NUMBER);

    final int keyField;
    final int changeField;

    WriteCall(int keyField, int changeField) {
        this.keyField = keyField;
        this.changeField = changeField;
    }
}
