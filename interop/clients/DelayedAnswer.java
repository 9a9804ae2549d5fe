import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Sends one payment to the topic args[0] under request.timeout.ms=300 and retries=2, with the setting args[1]. */
public final class DelayedAnswer {
    public static void main(String[] args) throws Exception {
        Lab.topic(args[0], 1);
        var producer = Lab.producer("request.timeout.ms=300", "retries=2", args[1]);
        try {
            producer.send(new ProducerRecord<>(args[0], Lab.orderId(3), Lab.payment(3))).get();
            Lab.finish("success");
        } catch (ExecutionException failure) {
            Lab.finish(failure.getCause().getClass().getSimpleName());
        }
    }
}
