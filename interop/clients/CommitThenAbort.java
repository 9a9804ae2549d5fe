import org.apache.kafka.clients.producer.ProducerRecord;

/** Commits a transaction in "payments", and aborts the next. */
public final class CommitThenAbort {
    public static void main(String[] args) throws Exception {
        var producer = Lab.transactional("checkout", "bootstrap.servers=" + System.getenv("KAFKA_BOOTSTRAP_SERVERS"));
        Lab.commit(producer, "payments", 0, 1);
        producer.beginTransaction();
        producer.send(new ProducerRecord<>("payments", Lab.orderId(1), Lab.payment(1)));
        producer.flush();
        producer.abortTransaction();
        Lab.finish("aborted");
    }
}
