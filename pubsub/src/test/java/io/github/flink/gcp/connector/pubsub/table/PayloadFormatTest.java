package io.github.flink.gcp.connector.pubsub.table;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import io.github.flink.gcp.connector.base.failure.EnvironmentErrors;
import io.github.flink.gcp.connector.base.options.Settings;
import io.github.flink.gcp.connector.pubsub.source.SubscriptionDestination;
import io.github.flink.gcp.connector.pubsub.source.serializer.IncomingMessage;
import io.github.flink.gcp.connector.pubsub.source.serializer.MessageDecoder;
import io.github.flink.gcp.connector.pubsub.source.serializer.PubSubDeserializationSchema;
import io.github.flink.gcp.connector.testing.Stub;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecord;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.formats.avro.AvroDeserializationSchema;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Payloads through Flink's own formats, as a table's factory creates them. */
class PayloadFormatTest {
    private static final String COLUMNS = "id BIGINT, name STRING";
    private static final byte[] AVRO_WITH_TRAILING_FIELD =
            HexFormat.of().parseHex("14066e65770206784079");
    private static final byte[] AVRO = HexFormat.of().parseHex("16066f6c64");

    private RowType type;
    private RowDecoder decoder;

    private void open(String columns, String format, String... options) throws Exception {
        ClassLoader loader = getClass().getClassLoader();
        type = (RowType) LogicalTypeParser.parse("ROW<" + columns + "> NOT NULL", loader);
        Configuration config = new Configuration();
        for (int i = 0; i < options.length; i += 2) {
            config.setString(options[i], options[i + 1]);
        }
        var decoding =
                FactoryUtil.discoverFactory(loader, DeserializationFormatFactory.class, format)
                        .createDecodingFormat(null, config);
        TypeInformation<RowData> typeInformation = InternalTypeInfo.of(type);
        decoder =
                new RowDecoder(
                        decoding.createRuntimeDecoder(
                                Stub.of(
                                        DynamicTableSource.Context.class,
                                        Map.of("createTypeInformation", typeInformation)),
                                TypeConversions.fromLogicalToDataType(type)),
                        decoding.getChangelogMode(),
                        Settings.forBuilder(),
                        List.of(),
                        type,
                        typeInformation);
        decoder.open(Stub.of(DeserializationSchema.InitializationContext.class, Map.of()));
    }

    private static <T> List<T> decode(PubSubDeserializationSchema<T> schema, byte[] payload)
            throws IOException {
        List<T> records = new ArrayList<>();
        schema.deserialize(
                PubsubMessage.newBuilder().setData(ByteString.copyFrom(payload)).build(),
                SubscriptionDestination.of("acme", "reader"),
                new ListCollector<>(records));
        return records;
    }

    private List<String> decode(byte[] payload) throws IOException {
        return decode(decoder, payload).stream().map(Object::toString).toList();
    }

    private List<String> decode(String payload) throws IOException {
        return decode(payload.getBytes(UTF_8));
    }

    @ParameterizedTest
    @ValueSource(strings = {"true", "false"})
    void readsEveryJsonDocumentOrThrows(String usesParser) throws Exception {
        open(COLUMNS, "json", "decode.json-parser.enabled", usesParser);

        assertThat(decode("{\"id\":4}\n{\"id\":5,\"name\":\"}{\"}[{\"id\":6}]\n"))
                .containsExactly("+I(4,null)", "+I(5,}{)", "+I(6,null)");
        assertThatThrownBy(() -> decode("{\"id\":4} trailing")).isInstanceOf(IOException.class);
    }

    @Test
    void readsEveryChangeAndSkipsTombstone() throws Exception {
        open(COLUMNS, "debezium-json");

        assertThat(
                        decode(
                                "{\"op\":\"c\",\"after\":{\"id\":1}}\n{\"op\":\"d\",\"before\":{\"id\":1}}"))
                .containsExactly("+I(1,null)", "-D(1,null)");
        assertThat(decode("")).isEmpty();
    }

    @Test
    void readsEveryCsvLine() throws Exception {
        open(COLUMNS, "csv");
        assertThat(decode("1,\"a\n\"\"b\"\"\n\"\r\n  \r\n2,5\" disk\n3,c"))
                .containsExactly("+I(1,a\n\"b\"\n)", "+I(2,5\" disk)", "+I(3,c)");

        open(
                COLUMNS,
                "csv",
                "field-delimiter",
                ";",
                "quote-character",
                "'",
                "escape-character",
                "\\",
                "allow-comments",
                "true");
        assertThat(decode("# it's\n1;'a\\'\nb'\n2;\"\n#"))
                .containsExactly("+I(1,a'\nb)", "+I(2,\")");
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void readsCsvAsSpreadsheetsSaveIt(String charset) throws Exception {
        open(COLUMNS, "csv");

        assertThat(decode("\uFEFF1,é\r\n2,\u010a\r\n".getBytes(Charset.forName(charset))))
                .containsExactly("+I(1,é)", "+I(2,\u010a)");
        assertThat(decode("\uFEFF".getBytes(Charset.forName(charset)))).isEmpty();
    }

    @Test
    void rejectsMissingValueOfNotNullColumn() throws Exception {
        open("id BIGINT NOT NULL, name STRING", "json");

        assertThatThrownBy(() -> decode("{\"name\":\"a\"}"))
                .hasMessageContaining("'id', which is NOT NULL");
    }

    @Test
    void reportsFullHeapThatJsonParserHides(@TempDir Path directory) throws Exception {
        Path output = directory.resolve("output");
        new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx48m",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        PayloadFormatTest.class.getName())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start()
                .waitFor();

        assertThat(output).content().contains("because of java.lang.OutOfMemoryError");
    }

    /** Decodes a valid message whose array does not fit the heap of this process. */
    static void main() throws Exception {
        PayloadFormatTest test = new PayloadFormatTest();
        test.open("names ARRAY<STRING>", "json");
        byte[] received =
                ReceivedMessage.newBuilder()
                        .setMessage(
                                PubsubMessage.newBuilder()
                                        .setData(
                                                ByteString.copyFromUtf8(
                                                        "{\"names\":["
                                                                + "\"x\",".repeat(700_000)
                                                                + "\"x\"]}")))
                        .build()
                        .toByteArray();
        IncomingMessage message = new IncomingMessage();
        message.wrap(received, 0, received.length);
        EnvironmentErrors.throwIfPresent(
                catchThrowableOfType(
                        IOException.class,
                        () ->
                                test.decoder.decode(
                                        message, null, new ListCollector<>(new ArrayList<>()))),
                "decode");
    }

    @Test
    void carriesNoAvroBytesIntoNextMessage() throws Exception {
        open("id BIGINT NOT NULL, name STRING NOT NULL", "avro");

        assertThatThrownBy(() -> decode(AVRO_WITH_TRAILING_FIELD))
                .hasMessageContaining("bytes follow");
        assertThat(decode(AVRO)).containsExactly("+I(11,old)");
        for (int length = 1; length < AVRO.length; length++) {
            byte[] truncated = Arrays.copyOf(AVRO, length);
            assertThatThrownBy(() -> decode(truncated)).isInstanceOf(IOException.class);
            assertThat(decode(AVRO)).containsExactly("+I(11,old)");
        }
    }

    @Test
    void carriesNoAvroBytesIntoNextMessageInDataStream() throws Exception {
        var avro =
                AvroDeserializationSchema.forGeneric(
                        SchemaBuilder.record("user")
                                .fields()
                                .requiredLong("id")
                                .requiredString("name")
                                .endRecord());
        PubSubDeserializationSchema<GenericRecord> lenient =
                new PubSubDeserializationSchema<>() {
                    @Override
                    public void deserialize(
                            PubsubMessage message,
                            SubscriptionDestination subscription,
                            Collector<GenericRecord> out) {
                        var _ =
                                catchThrowable(() ->
                                        out.collect(
                                                avro.deserialize(message.getData().toByteArray())));
                    }

                    @Override
                    public TypeInformation<GenericRecord> getProducedType() {
                        return avro.getProducedType();
                    }
                };

        for (var schema :
                List.of(PubSubDeserializationSchema.payload(avro), MessageDecoder.of(lenient))) {
            assertThatThrownBy(() -> decode(schema, AVRO_WITH_TRAILING_FIELD))
                    .hasMessageContaining("bytes follow");
            assertThat(decode(schema, AVRO)).hasToString("[{\"id\": 11, \"name\": \"old\"}]");
        }
        assertThat(decode(MessageDecoder.of(lenient), new byte[] {(byte) 0x80})).isEmpty();
        assertThat(decode(MessageDecoder.of(lenient), AVRO)).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"json", "csv", "avro"})
    void readsEmptyDataAsNullsUnlessColumnIsNotNull(String format) throws Exception {
        open(COLUMNS, format);
        assertThat(decode("")).containsExactly("+I(null,null)");

        open("id BIGINT NOT NULL, name STRING", format);
        assertThatThrownBy(() -> decode("")).hasMessageContaining("'id', which is NOT NULL");
    }
}
