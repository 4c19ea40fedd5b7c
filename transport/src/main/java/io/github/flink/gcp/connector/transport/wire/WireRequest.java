package io.github.flink.gcp.connector.transport.wire;

import io.grpc.Drainable;
import io.grpc.KnownLength;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.flink.annotation.Internal;

/** An encoded request: the fields that its records share, then the records. Never modified. */
@Internal
public final class WireRequest {
    private final byte[] header;
    private final byte[] records;
    private final int recordBytes;

    public WireRequest(byte[] header, WireBuffer records) {
        this.header = header;
        this.records = records.array();
        this.recordBytes = records.size();
    }

    public int size() {
        return header.length + recordBytes;
    }

    /** Returns a new stream over the request, since gRPC may send it more than once. */
    InputStream open() {
        return new Bytes();
    }

    /** Known length and draining let gRPC copy straight into its frames. */
    private final class Bytes extends InputStream implements KnownLength, Drainable {
        private int position;

        @Override
        public int available() {
            return size() - position;
        }

        @Override
        public int drainTo(OutputStream target) throws IOException {
            int count = available();
            int inHeader = Math.min(position, header.length);
            int inRecords = position - inHeader;
            target.write(header, inHeader, header.length - inHeader);
            target.write(records, inRecords, recordBytes - inRecords);
            position = size();
            return count;
        }

        @Override
        public int read() {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
        }

        @Override
        public int read(byte[] target, int offset, int length) {
            if (available() == 0) {
                return -1;
            }
            boolean inHeader = position < header.length;
            int from = inHeader ? position : position - header.length;
            int count = Math.min(length, (inHeader ? header.length : recordBytes) - from);
            System.arraycopy(inHeader ? header : records, from, target, offset, count);
            position += count;
            return count;
        }
    }
}
