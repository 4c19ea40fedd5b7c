package io.github.flink.gcp.connector.bigtable.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Bytes;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.testing.FuzzTarget;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

class CellFuzzTest extends FuzzTarget {
    private static final Map<String, String> TEXTS =
            new TreeMap<>(
                    Map.of(
                            "BOOLEAN",
                            "true",
                            "SMALLINT",
                            "-5",
                            "BIGINT",
                            "77",
                            "DOUBLE",
                            "1e3",
                            "DECIMAL(10, 2)",
                            "1.25E1",
                            "DATE",
                            "2027-01-02",
                            "TIME(3)",
                            "03:04:05.6",
                            "TIMESTAMP(3)",
                            "2027-01-02T03:04:05",
                            "TIMESTAMP_LTZ(3)",
                            "2027-01-02T03:04:05Z",
                            "STRING",
                            "text"));

    /**
     * For each type, the binary codec and then that for text. The first byte of an input chooses
     * one.
     */
    private final List<CellCodec> codecs = new ArrayList<>();

    CellFuzzTest() {
        for (String type : TEXTS.keySet()) {
            for (BigtableTableOptions.Encoding encoding : BigtableTableOptions.Encoding.values()) {
                Settings settings = Settings.forBuilder();
                settings.set(BigtableTableOptions.ENCODING, encoding);
                codecs.add(
                        new CellCodec(
                                "c",
                                LogicalTypeParser.parse(type, getClass().getClassLoader()),
                                settings));
            }
        }
    }

    @Override
    protected List<byte[]> samples() {
        List<byte[]> samples = new ArrayList<>();
        for (String text : TEXTS.values()) {
            int binary = samples.size();
            byte[] bytes = text.getBytes(UTF_8);
            samples.add(
                    Bytes.concat(
                            new byte[] {(byte) binary},
                            codecs.get(binary)
                                    .encode(
                                            codecs.get(binary + 1)
                                                    .decode(bytes, 0, bytes.length))));
            samples.add(Bytes.concat(new byte[] {(byte) (binary + 1)}, bytes));
        }
        return samples;
    }

    @Override
    protected void decode(byte[] input) {
        if (input.length > 0) {
            var _ =
                    codecs.get(Math.floorMod(input[0], codecs.size()))
                            .decode(input, 1, input.length - 1);
        }
    }
}
