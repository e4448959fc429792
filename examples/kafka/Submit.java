// Publishes a text file as a job, with kafka-clients and Jackson: java Submit.java BROKERS TOPIC TENANT ID FILE
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

public class Submit {
    public static void main(String[] args) throws Exception {
        var job = Map.of("id", args[3], "text", Files.readString(Path.of(args[4])));
        var record = new ProducerRecord<String, String>(args[1], new ObjectMapper().writeValueAsString(job));
        record.headers().add("tenant", args[2].getBytes(UTF_8));

        Map<String, Object> settings = Map.of("bootstrap.servers", args[0]);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            producer.send(record).get();
        }
    }
}
