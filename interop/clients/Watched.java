import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/** Does what each line of its input says, and answers with the number of transactions that its load has committed. */
public final class Watched {
    private static final TopicPartition ORDERS = new TopicPartition("orders", 0);
    private static final AtomicInteger COMMITS = new AtomicInteger();

    private Watched() {}

    public static void main(String[] args) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            switch (line) {
                case "start" -> start();
                case "resend" -> send(180, 250);
                case "hang" -> new Hanging.OldProducer("checkout").writeAfterAbort("payments", 1000);
                case "rewind" -> commit(50, 120, 200);
                case "count" -> { }
                default -> throw new IllegalArgumentException(line);
            }
            System.out.println(COMMITS.get());
        }
        Runtime.getRuntime().halt(0);
    }

    private static void start() throws Exception {
        for (var topic : List.of("orders", "payments")) Lab.topic(topic, 1);
        for (var topic : List.of("requests", "replies")) Lab.topic(topic, 3);
        send(0, 200);
        commit(100, 200);
        new Thread(Watched::request).start();
        new Thread(Watched::reply).start();
    }

    /** Each call is a new producer, as after a restart, and stamps its records afresh. */
    private static void send(int from, int to) throws Exception {
        try (var producer = Lab.producer()) {
            for (int order = from; order < to; order++) {
                var value = Lab.withField(Lab.payment(order), "sent_at", System.currentTimeMillis());
                producer.send(new ProducerRecord<>(ORDERS.topic(), Lab.orderId(order), value));
            }
        }
    }

    private static void commit(long... offsets) {
        try (var consumer = Lab.consumer("group.id=billing")) {
            consumer.assign(List.of(ORDERS));
            for (long offset : offsets) consumer.commitSync(Map.of(ORDERS, new OffsetAndMetadata(offset)));
        }
    }

    private static void request() {
        try (var producer = Lab.producer("delivery.timeout.ms=600000")) {
            for (int order = 0; ; order += 10) {
                Lab.pay(producer, "requests", order, order + 10);
                Thread.sleep(100);
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    /** A read-process-write loop that aborts every seventh transaction, and starts afresh after any error. */
    private static void reply() {
        for (int attempt = 1; ; ) {
            try (var producer = Lab.transactional("replier");
                 var consumer = Lab.consumer("group.id=replier", "isolation.level=read_committed")) {
                consumer.subscribe(List.of("requests"));
                while (true) {
                    var records = consumer.poll(Duration.ofSeconds(1));
                    if (records.isEmpty()) continue;
                    producer.beginTransaction();
                    var offsets = new HashMap<TopicPartition, OffsetAndMetadata>();
                    for (var record : records) {
                        producer.send(new ProducerRecord<>("replies", record.key(), record.value()));
                        offsets.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1));
                    }
                    producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
                    if (attempt++ % 7 == 0) {
                        producer.flush();
                        producer.abortTransaction();
                        for (var partition : records.partitions()) consumer.seek(partition, records.records(partition).get(0).offset());
                    } else {
                        producer.commitTransaction();
                        COMMITS.incrementAndGet();
                    }
                }
            } catch (KafkaException error) {
                System.err.println("the loop starts again after " + error);
            }
        }
    }
}
