package io.github.flink.gcp.connector.bigtable.source.changes;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.bigtable.v2.ReadChangeStreamResponse;
import com.google.bigtable.v2.ReadChangeStreamResponse.DataChange;
import com.google.bigtable.v2.ReadChangeStreamResponse.MutationChunk;
import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Joins the messages of one change, and the pieces of its values. Used on the call's I/O thread.
 */
final class ChangeMerger {
    private DataChange.@Nullable Builder change;
    private @Nullable MutationChunk firstPiece;
    private ByteString value = ByteString.EMPTY;

    boolean isMidChange() {
        return change != null;
    }

    /**
     * Returns the response, or the whole change that it completes, or null if more must follow.
     *
     * @throws IllegalArgumentException if it breaks the protocol
     */
    @Nullable ReadChangeStreamResponse add(ReadChangeStreamResponse response) {
        DataChange part = response.getDataChange();
        require(
                isMidChange() == (part.getType() == DataChange.Type.CONTINUATION),
                "a change starts or ends within another");
        if (!response.hasDataChange()
                || (change == null
                        && part.getDone()
                        && !Iterables.any(part.getChunksList(), MutationChunk::hasChunkInfo))) {
            return response;
        }
        DataChange.Builder whole = change != null ? change : part.toBuilder().clearChunks();
        change = whole;
        part.getChunksList().forEach(chunk -> addChunk(chunk, whole));
        if (!part.getDone()) {
            return null;
        }
        require(firstPiece == null, "a change ends within a value");
        change = null;
        return ReadChangeStreamResponse.newBuilder()
                .setDataChange(
                        whole.setDone(true)
                                .setToken(part.getToken())
                                .setEstimatedLowWatermark(part.getEstimatedLowWatermark()))
                .build();
    }

    private void addChunk(MutationChunk chunk, DataChange.Builder whole) {
        if (firstPiece == null && chunk.getChunkInfo().getChunkedValueSize() == 0) {
            whole.addChunks(chunk);
            return;
        }
        firstPiece = firstPiece == null ? chunk : firstPiece;
        require(
                chunk.getMutation().hasSetCell()
                        && chunk.hasChunkInfo()
                        && chunk.getChunkInfo().getChunkedValueOffset() == value.size(),
                "a piece of a value is out of place");
        value = value.concat(chunk.getMutation().getSetCell().getValue());
        if (chunk.getChunkInfo().getLastChunk()) {
            require(
                    value.size() == firstPiece.getChunkInfo().getChunkedValueSize()
                            && value.size() == chunk.getChunkInfo().getChunkedValueSize(),
                    "the pieces of a value do not add up to its size");
            whole.addChunksBuilder()
                    .getMutationBuilder()
                    .setSetCell(firstPiece.getMutation().getSetCell().toBuilder().setValue(value));
            firstPiece = null;
            value = ByteString.EMPTY;
        }
    }

    private static void require(boolean condition, String problem) {
        checkArgument(condition, "Bigtable's response is malformed: %s", problem);
    }
}
