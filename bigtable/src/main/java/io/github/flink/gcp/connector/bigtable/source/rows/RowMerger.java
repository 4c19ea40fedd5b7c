package io.github.flink.gcp.connector.bigtable.source.rows;

import static com.google.common.base.Preconditions.checkArgument;
import static io.github.flink.gcp.connector.bigtable.source.rows.RowBlock.CELLS;
import static io.github.flink.gcp.connector.bigtable.source.rows.RowBlock.CHUNK;
import static io.github.flink.gcp.connector.bigtable.source.rows.RowBlock.FAMILY;
import static io.github.flink.gcp.connector.bigtable.source.rows.RowBlock.KEY;
import static io.github.flink.gcp.connector.bigtable.source.rows.RowBlock.QUALIFIER;
import static io.github.flink.gcp.connector.bigtable.source.rows.RowBlock.SLOTS;
import static io.github.flink.gcp.connector.bigtable.source.rows.RowBlock.VALUE;

import com.google.bigtable.v2.ReadRowsResponse;
import com.google.protobuf.ByteString;
import io.github.flink.gcp.connector.transport.wire.WireBuffer;
import io.github.flink.gcp.connector.transport.wire.WireReader;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows in the responses of one ReadRows call, and holds the chunks to the protocol's
 * rules. Bytes stay where they are, except that a row that spans responses is gathered in one
 * array, and the pieces of a split value are joined behind the response. Used on the call's I/O
 * thread.
 */
final class RowMerger {
    private static final int LONGEST_ROW_BYTES = 1 << 30;

    private final int direction;
    private final Chunk chunk = new Chunk();
    private final WireReader response = new WireReader();

    /** The responses since the last block, from the start of the open row. */
    private WireBuffer bytes = new WireBuffer(0);

    private int[] index = new int[2 * SLOTS];
    private int used;

    /** Where the open row starts in the index. Without one, that is {@link #used}. */
    private int rowSlot;

    private int rowOffset;

    /** The pieces so far of a split value, and the size that they announced. */
    private @Nullable WireBuffer pieces;

    private int announcedSize;

    private byte[] lastKeyArray = {};
    private int lastKeyOffset;
    private int lastKeyLength;
    private long rows;

    RowMerger(boolean reversed) {
        this.direction = reversed ? -1 : 1;
    }

    boolean isMidRow() {
        return used > rowSlot;
    }

    long rows() {
        return rows;
    }

    /** Returns the last key that was committed or scanned, or an empty one. */
    ByteString lastKey() {
        return ByteString.copyFrom(lastKeyArray, lastKeyOffset, lastKeyLength);
    }

    /**
     * Takes over a response, and returns the rows that it completes, if any.
     *
     * @throws IllegalArgumentException if it breaks the protocol
     */
    @Nullable RowBlock add(byte[] next) {
        int from = isMidRow() ? bytes.size() : 0;
        if (isMidRow()) {
            append(next, next.length);
        } else {
            bytes = WireBuffer.holding(next);
        }
        byte[] scanned = null;
        WireBuffer continued = pieces;
        for (response.reset(bytes.array(), from, next.length); response.next(); ) {
            if (response.field() == ReadRowsResponse.CHUNKS_FIELD_NUMBER
                    && response.isDelimited()) {
                chunk.read(response);
                merge();
            } else if (response.field() == ReadRowsResponse.LAST_SCANNED_ROW_KEY_FIELD_NUMBER
                    && response.length() > 0) {
                scanned = response.copy();
            }
        }
        if (continued != null && continued == pieces) {
            // The response held nothing but pieces, which have been copied.
            bytes.truncate(from);
        }
        if (scanned != null && !isMidRow() && follows(scanned, 0, scanned.length)) {
            passed(scanned, 0, scanned.length);
        }
        return rowSlot == 0 ? null : cutBlock();
    }

    private void append(byte[] more, int length) {
        require(length <= LONGEST_ROW_BYTES - bytes.size(), "a row has more than 1 GiB");
        bytes.reserve(length);
        bytes.writeRaw(more, 0, length);
    }

    private void merge() {
        if (chunk.reset) {
            require(isMidRow(), "a reset between rows");
            require(
                    !chunk.namesCell() && chunk.valueLength == 0 && chunk.valueSize == 0,
                    "a reset with data");
            used = rowSlot;
            pieces = null;
            return;
        }
        if (pieces == null) {
            beginCell();
        } else {
            require(!chunk.namesCell(), "a later piece of a value names a cell");
        }
        if (pieces != null || chunk.valueSize != 0) {
            addPiece();
        }
        if (chunk.commit) {
            index[rowSlot + CELLS] = (used - rowSlot) / SLOTS - 1;
            passed(bytes.array(), index[rowSlot + KEY], index[rowSlot + KEY + 1]);
            rowSlot = used;
            rows++;
        }
    }

    private void beginCell() {
        if (used + 2 * SLOTS > index.length) {
            index = Arrays.copyOf(index, 2 * index.length);
        }
        if (!isMidRow()) {
            require(
                    chunk.keyLength > 0 && chunk.familyLength != Chunk.ABSENT,
                    "a row starts without its key or family");
            require(
                    follows(bytes.array(), chunk.keyOffset, chunk.keyLength),
                    "row keys are out of order");
            rowOffset = chunk.offset;
            set(used + KEY, chunk.keyOffset, chunk.keyLength);
            used += SLOTS;
        } else if (chunk.keyLength > 0) {
            require(
                    compare(
                                    bytes.array(),
                                    chunk.keyOffset,
                                    chunk.keyLength,
                                    bytes.array(),
                                    index[rowSlot + KEY],
                                    index[rowSlot + KEY + 1])
                            == 0,
                    "a row starts before the last is committed");
        }
        require(
                chunk.familyLength == Chunk.ABSENT || chunk.qualifierLength != Chunk.ABSENT,
                "a family starts without a qualifier");
        setOrInherit(used + FAMILY, chunk.familyOffset, chunk.familyLength);
        setOrInherit(used + QUALIFIER, chunk.qualifierOffset, chunk.qualifierLength);
        set(used + VALUE, chunk.valueOffset, chunk.valueLength);
        set(used + CHUNK, chunk.offset, chunk.length);
        used += SLOTS;
    }

    private void setOrInherit(int slot, int offset, int length) {
        boolean inherits = length == Chunk.ABSENT;
        set(
                slot,
                inherits ? index[slot - SLOTS] : offset,
                inherits ? index[slot - SLOTS + 1] : length);
    }

    private void set(int slot, int offset, int length) {
        index[slot] = offset;
        index[slot + 1] = length;
    }

    /** Memory follows the bytes that have come, not the size that they announce. */
    private void addPiece() {
        if (pieces == null) {
            pieces = new WireBuffer(chunk.valueLength);
            announcedSize = chunk.valueSize;
        }
        pieces.reserve(chunk.valueLength);
        pieces.writeRaw(bytes.array(), chunk.valueOffset, chunk.valueLength);
        if (chunk.valueSize != 0) {
            require(!chunk.commit, "a row is committed within a value");
            return;
        }
        require(pieces.size() == announcedSize, "the pieces of a value do not add up to its size");
        set(used - SLOTS + VALUE, bytes.size(), pieces.size());
        append(pieces.array(), pieces.size());
        pieces = null;
    }

    private boolean follows(byte[] array, int offset, int length) {
        return lastKeyLength == 0
                || direction
                                * compare(
                                        array,
                                        offset,
                                        length,
                                        lastKeyArray,
                                        lastKeyOffset,
                                        lastKeyLength)
                        > 0;
    }

    private static int compare(
            byte[] one, int from, int length, byte[] other, int otherFrom, int otherLength) {
        return Arrays.compareUnsigned(
                one, from, from + length, other, otherFrom, otherFrom + otherLength);
    }

    private void passed(byte[] array, int offset, int length) {
        lastKeyArray = array;
        lastKeyOffset = offset;
        lastKeyLength = length;
    }

    /** Gives the committed rows away, and moves the open one to arrays of its own. */
    private RowBlock cutBlock() {
        RowBlock block = new RowBlock(bytes.array(), index, rowSlot);
        int[] rest = new int[Math.max(used, 2 * SLOTS) + 2 * SLOTS];
        System.arraycopy(index, rowSlot, rest, 0, used - rowSlot);
        index = rest;
        used -= rowSlot;
        rowSlot = 0;
        if (isMidRow()) {
            bytes = WireBuffer.holding(Arrays.copyOfRange(bytes.array(), rowOffset, bytes.size()));
            for (int slot = 0; slot < used; slot += 2) {
                index[slot] -= rowOffset;
            }
            rowOffset = 0;
        }
        return block;
    }

    private static void require(boolean condition, String problem) {
        checkArgument(condition, "Bigtable's response is malformed: %s", problem);
    }
}
