import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.producer.*;

/** Fills `orders` in transactions, of which every fifth is aborted, and then commits ten orders again. Arguments: ORDERS PARTITIONS REPLICAS [SETTING...]. */
public final class Replicated {
    public static void main(String[] args) throws Exception {
        int orders = Integer.parseInt(args[0]), step = orders / 50;
        var settings = new HashMap<String, String>();
        for (var setting : List.of(args).subList(3, args.length)) settings.put(setting.split("=")[0], setting.split("=")[1]);
        try (var admin = Lab.admin()) {
            admin.createTopics(List.of(new NewTopic("orders", Integer.parseInt(args[1]), Short.parseShort(args[2])).configs(settings))).all().get();
        }
        try (var producer = Lab.transactional("checkout", "batch.size=4000")) {
            for (int round = 0; round < 50; round++) {
                producer.beginTransaction();
                for (int order = round * step; order < (round + 1) * step; order++)
                    producer.send(new ProducerRecord<>("orders", Lab.orderId(order), Lab.payment(order)));
                producer.flush();
                if (round % 5 == 4) producer.abortTransaction(); else producer.commitTransaction();
            }
            Lab.commit(producer, "orders", 0, 10);
            // These were aborted, so they now come for the first time.
            Lab.commit(producer, "orders", 4 * step, 4 * step + 10);
        }
        Lab.finish(Lab.orderIds(0, 10));
    }
}
