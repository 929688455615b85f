import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Date;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.ConnectSchema;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Shows messages as a Kafka Connect sink would see them.
 *
 * <p>Each line of input is {@code key} or {@code value}, a space, and the message in hex. Each line
 * of output is {@code {"seen": ...}} or {@code {"refused": "why"}}. A struct holds only the fields
 * that its schema declares, since Connect drops the others.
 */
public final class Convert {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    public static void main(String[] args) throws Exception {
        Map<String, JsonConverter> converters = Map.of("key", converter(true), "value", converter(false));
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ", 2);
            System.out.write(JSON.writeValueAsBytes(convert(converters.get(words[0]), HexFormat.of().parseHex(words[1]))));
            System.out.println();
        }
    }

    private static JsonConverter converter(boolean isKey) {
        JsonConverter converter = new JsonConverter();
        converter.configure(Map.of(), isKey);
        return converter;
    }

    private static ObjectNode convert(JsonConverter converter, byte[] message) {
        try {
            SchemaAndValue data = converter.toConnectData("topic", message);
            if (data.schema() != null) {
                ConnectSchema.validateValue(data.schema(), data.value());
            }
            return NODES.objectNode().set("seen", describe(data.value()));
        } catch (RuntimeException refusal) {
            return NODES.objectNode().put("refused", refusal.toString());
        }
    }

    private static JsonNode describe(Object value) {
        return switch (value) {
            case null -> NODES.nullNode();
            case Struct struct -> {
                ObjectNode object = NODES.objectNode();
                for (Field field : struct.schema().fields()) {
                    object.set(field.name(), describe(struct.get(field)));
                }
                yield object;
            }
            case Map<?, ?> map -> {
                ObjectNode object = NODES.objectNode();
                map.forEach((key, item) -> object.set(String.valueOf(key), describe(item)));
                yield object;
            }
            case List<?> list -> {
                ArrayNode array = NODES.arrayNode();
                list.forEach(item -> array.add(describe(item)));
                yield array;
            }
            case BigDecimal decimal -> NODES.textNode(decimal.toPlainString());
            case Date date -> NODES.textNode(date.toInstant().toString());
            default -> JSON.valueToTree(value);
        };
    }
}
