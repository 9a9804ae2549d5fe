import java.sql.*;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Books each payment in PostgreSQL, commits its offset afterwards, and never exits.
 *
 * <p>Arguments: a JDBC URL, a group protocol, and "inbox" or "no-inbox".
 */
final class Settlement {
    public static void main(String[] arguments) throws Exception {
        var config = Map.<String, Object>of(
                "bootstrap.servers", System.getenv("KAFKA_BOOTSTRAP_SERVERS"),
                "group.id", "settlement",
                "group.protocol", arguments[1],
                "auto.offset.reset", "earliest",
                "enable.auto.commit", false,
                "max.poll.records", 50);
        try (var database = DriverManager.getConnection(arguments[0]);
                var note = database.prepareStatement("insert into inbox values (?) on conflict do nothing");
                var book = database.prepareStatement("insert into settlements values (?)");
                var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            database.setAutoCommit(false);
            consumer.subscribe(List.of("payments"));
            while (true) {
                var payments = consumer.poll(Duration.ofMillis(100));
                if (payments.isEmpty()) continue;
                for (var payment : payments) {
                    var id = Lab.JSON.readTree(payment.value()).get("id").asText();
                    note.setString(1, id);
                    book.setString(1, id);
                    if (!arguments[2].equals("inbox") || note.executeUpdate() == 1) book.executeUpdate();
                }
                database.commit();
                consumer.commitSync();
            }
        }
    }
}
