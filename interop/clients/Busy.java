import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;

/** Keeps a broker busy and healthy until it is killed: transactions of all lengths, aborts, restarts, a copy loop, compaction and retention. */
public final class Busy {
    public static void main(String[] args) throws Exception {
        Lab.topic("orders", 3, "segment.ms=1500");
        Lab.topic("copies", 2, "segment.ms=1500", "retention.ms=10000", "file.delete.delay.ms=300");
        Lab.topic("latest", 1, "segment.ms=500", "cleanup.policy=compact", "min.cleanable.dirty.ratio=0.01", "delete.retention.ms=1000", "file.delete.delay.ms=300");
        for (int writer = 0; writer < 16; writer++) {
            int id = writer;
            new Thread(() -> write(id)).start();
        }
        System.out.println("busy");
        copy();
    }

    private static void write(int id) {
        var random = new Random(id);
        for (int order = id * 10_000_000; ; ) {
            try (var producer = Lab.transactional("writer-" + id, "transaction.timeout.ms=30000")) {
                for (int round = 0; round < 40; round++) {
                    producer.beginTransaction();
                    for (int count = 1 + random.nextInt(5); count > 0; count--, order++) {
                        producer.send(new ProducerRecord<>("orders", Lab.orderId(order), Lab.payment(order)));
                        producer.send(new ProducerRecord<>("latest", "customer-" + random.nextInt(20), Lab.payment(order)));
                    }
                    producer.flush();
                    Thread.sleep(random.nextInt(10) == 0 ? 2500 : random.nextInt(100));
                    if (random.nextInt(5) == 0) producer.abortTransaction(); else producer.commitTransaction();
                }
            } catch (InterruptedException | KafkaException failure) {
                failure.printStackTrace();
            }
        }
    }

    private static void copy() {
        try (var producer = Lab.transactional("copier"); var consumer = Lab.consumer("group.id=copier", "isolation.level=read_committed")) {
            consumer.subscribe(List.of("orders"));
            while (true) {
                var records = consumer.poll(java.time.Duration.ofMillis(200));
                if (records.isEmpty()) continue;
                var offsets = new HashMap<TopicPartition, OffsetAndMetadata>();
                producer.beginTransaction();
                for (var record : records) {
                    producer.send(new ProducerRecord<>("copies", record.key(), record.value()));
                    offsets.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1));
                }
                producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
                producer.commitTransaction();
            }
        }
    }
}
