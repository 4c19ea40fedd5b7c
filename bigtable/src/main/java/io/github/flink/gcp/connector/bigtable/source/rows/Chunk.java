package io.github.flink.gcp.connector.bigtable.source.rows;

import com.google.bigtable.v2.ReadRowsResponse.CellChunk;
import com.google.protobuf.BytesValue;
import io.github.flink.gcp.connector.transport.wire.WireReader;

/** Where the fields of one CellChunk lie in a response. Reused. */
final class Chunk {
    static final int ABSENT = -1;

    private final WireReader fields = new WireReader();
    private final WireReader wrapper = new WireReader();

    int offset;
    int length;
    int keyOffset;
    int keyLength;
    int familyOffset;
    int familyLength;
    int qualifierOffset;
    int qualifierLength;
    int valueOffset;
    int valueLength;
    int valueSize;
    boolean stampedOrLabelled;
    boolean reset;
    boolean commit;

    /** Reads the chunk that is the current field of {@code response}. */
    void read(WireReader response) {
        offset = response.offset();
        length = response.length();
        keyLength = 0;
        familyLength = ABSENT;
        qualifierLength = ABSENT;
        valueOffset = offset;
        valueLength = 0;
        valueSize = 0;
        stampedOrLabelled = false;
        reset = false;
        commit = false;
        WireReader in = fields.enter(response);
        while (in.next()) {
            switch (in.field()) {
                case CellChunk.ROW_KEY_FIELD_NUMBER -> {
                    keyOffset = in.offset();
                    keyLength = in.length();
                }
                case CellChunk.FAMILY_NAME_FIELD_NUMBER -> {
                    familyLength = unwrap(in);
                    familyOffset = familyLength == 0 ? offset : wrapper.offset();
                }
                case CellChunk.QUALIFIER_FIELD_NUMBER -> {
                    qualifierLength = unwrap(in);
                    qualifierOffset = qualifierLength == 0 ? offset : wrapper.offset();
                }
                case CellChunk.TIMESTAMP_MICROS_FIELD_NUMBER ->
                        stampedOrLabelled |= in.number() != 0;
                case CellChunk.LABELS_FIELD_NUMBER -> stampedOrLabelled = true;
                case CellChunk.VALUE_FIELD_NUMBER -> {
                    valueOffset = in.length() == 0 ? offset : in.offset();
                    valueLength = in.length();
                }
                case CellChunk.VALUE_SIZE_FIELD_NUMBER -> valueSize = (int) in.number();
                case CellChunk.RESET_ROW_FIELD_NUMBER -> reset = in.number() != 0;
                case CellChunk.COMMIT_ROW_FIELD_NUMBER -> commit = in.number() != 0;
                default -> {}
            }
        }
    }

    /** Returns the length of the value in a StringValue or BytesValue. */
    private int unwrap(WireReader in) {
        return wrapper.enter(in).seek(BytesValue.VALUE_FIELD_NUMBER) ? wrapper.length() : 0;
    }

    /** Returns whether the chunk says which cell it is for, as only a cell's first does. */
    boolean namesCell() {
        return keyLength > 0
                || familyLength != ABSENT
                || qualifierLength != ABSENT
                || stampedOrLabelled;
    }
}
