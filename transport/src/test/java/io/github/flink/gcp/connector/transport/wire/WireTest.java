package io.github.flink.gcp.connector.transport.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.UnknownFieldSet;
import io.grpc.Drainable;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WireTest {
    @Test
    void fieldsAreTheBytesThatProtobufWrites() throws IOException {
        Random random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            int field = 1 + random.nextInt(1 << random.nextInt(28));
            byte[] value = new byte[random.nextInt(1 << random.nextInt(16))];
            random.nextBytes(value);
            ByteArrayOutputStream expected = new ByteArrayOutputStream();
            CodedOutputStream protobuf = CodedOutputStream.newInstance(expected);
            protobuf.writeByteArray(field, value);
            protobuf.flush();

            WireBuffer buffer = new WireBuffer(WireBuffer.sizeOfDelimited(field, value.length));
            buffer.writeBytes(field, value);

            assertThat(Arrays.equals(buffer.array(), expected.toByteArray())).isTrue();
        }
    }

    @Test
    void varintsOfEveryLengthAreProtobufs() {
        for (int shift = 0; shift < 64; shift++) {
            for (long value :
                    List.of(1L << shift, (1L << shift) - 1, 0x5DEECE66DA7B91F3L >>> shift)) {
                WireBuffer buffer = new WireBuffer(0);
                buffer.appendVarint(shift + 1, value);

                assertThat(Arrays.copyOf(buffer.array(), buffer.size()))
                        .isEqualTo(
                                UnknownFieldSet.newBuilder()
                                        .mergeField(
                                                shift + 1,
                                                UnknownFieldSet.Field.newBuilder()
                                                        .addVarint(value)
                                                        .build())
                                        .build()
                                        .toByteArray());
            }
        }
    }

    @Test
    void readerSkipsEveryWireTypeAndFindsItsField() {
        UnknownFieldSet.Field everyType =
                UnknownFieldSet.Field.newBuilder()
                        .addVarint(-1)
                        .addFixed32(7)
                        .addFixed64(8)
                        .addLengthDelimited(ByteString.copyFromUtf8("größe"))
                        .build();
        byte[] bytes =
                UnknownFieldSet.newBuilder()
                        .addField(1, everyType)
                        .addField(300, everyType)
                        .build()
                        .toByteArray();
        WireReader reader = new WireReader().reset(bytes, 0, bytes.length);

        assertThat(reader.next()).isTrue();
        assertThat(reader.number()).isEqualTo(-1);
        assertThat(reader.seek(300)).isTrue();
        assertThat(reader.string()).isEqualTo("größe");
        assertThat(reader.next()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"0a05ff", "0affffffffffffffffff01", "08ff", "0b", "0900"})
    void malformedBytesAreRefusedWithoutTrustingTheirLengths(String hex) {
        byte[] bytes = HexFormat.of().parseHex(hex);

        assertThatThrownBy(new WireReader().reset(bytes, 0, bytes.length)::next)
                .hasMessageStartingWith("Malformed protobuf message");
    }

    @Test
    void requestCanBeReadDrainedAndBoth() throws IOException {
        WireBuffer records = new WireBuffer(16);
        records.writeRaw(new byte[] {3, 4, 5}, 0, 3);
        WireRequest request = new WireRequest(new byte[] {1, 2}, records);

        assertThat(request.open().readAllBytes()).containsExactly(1, 2, 3, 4, 5);
        for (int read = 0; read <= 5; read++) {
            InputStream stream = request.open();
            ByteArrayOutputStream all = new ByteArrayOutputStream();
            all.write(stream.readNBytes(read));
            assertThat(((Drainable) stream).drainTo(all)).isEqualTo(5 - read);
            assertThat(all.toByteArray()).containsExactly(1, 2, 3, 4, 5);
        }
    }
}
