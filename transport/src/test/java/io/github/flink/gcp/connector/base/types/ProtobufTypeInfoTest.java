package io.github.flink.gcp.connector.base.types;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Timestamp;
import java.io.IOException;
import java.util.HexFormat;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.junit.jupiter.api.Test;

class ProtobufTypeInfoTest {
    private final TypeSerializer<Timestamp> serializer = new ProtobufSerializer<>(Timestamp.class);

    @Test
    void version1OfAMessageKeepsItsBytes() throws IOException {
        byte[] golden = HexFormat.of().parseHex("000000020807");
        Timestamp message = Timestamp.newBuilder().setSeconds(7).build();
        DataOutputSerializer out = new DataOutputSerializer(8);
        serializer.serialize(message, out);

        assertThat(out.getCopyOfBuffer()).isEqualTo(golden);
        assertThat(serializer.deserialize(new DataInputDeserializer(golden))).isEqualTo(message);
    }

    @Test
    void version1OfTheSnapshotRestoresTheSerializer() throws IOException {
        byte[] golden = "\0\35com.google.protobuf.Timestamp".getBytes(UTF_8);
        DataOutputSerializer out = new DataOutputSerializer(8);
        serializer.snapshotConfiguration().writeSnapshot(out);
        TypeSerializerSnapshot<Timestamp> stored = new ProtobufSerializer.Snapshot<>();
        stored.readSnapshot(1, new DataInputDeserializer(golden), getClass().getClassLoader());

        assertThat(out.getCopyOfBuffer()).isEqualTo(golden);
        assertThat(stored.restoreSerializer()).isEqualTo(serializer);
        assertThat(
                        serializer
                                .snapshotConfiguration()
                                .resolveSchemaCompatibility(stored)
                                .isCompatibleAsIs())
                .isTrue();
    }
}
