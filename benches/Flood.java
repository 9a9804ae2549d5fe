import java.util.SplittableRandom;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Sends RATE orders a second for SECONDS. Halfway, a second producer sends the last thousand again. */
public final class Flood {
    private static final int RESENT = 1000;

    public static void main(String[] args) throws Exception {
        long rate = Long.parseLong(args[0]), total = rate * Long.parseLong(args[1]), start = System.nanoTime();
        try (var producer = Lab.producer("linger.ms=20", "batch.size=131072"); var restarted = Lab.producer()) {
            for (long order = 0; order < total; order++) {
                producer.send(record(order));
                if (order == total / 2) {
                    producer.flush();
                    for (long again = order - RESENT; again < order; again++) restarted.send(record(again + 1));
                }
                if (order % 1000 == 0) Thread.sleep(Math.max(0, order * 1000 / rate - (System.nanoTime() - start) / 1_000_000));
            }
        }
        Lab.finish(java.util.Map.of("records", total, "resent", RESENT, "seconds", (System.nanoTime() - start) / 1e9));
    }

    private static ProducerRecord<String, String> record(long order) {
        var random = new SplittableRandom(order);
        var value = "{\"event\":\"OrderPaid\",\"customer\":{\"id\":" + order % 100_000 + ",\"city\":\"Lisbon\"},\"order_id\":\"ORD-"
            + Long.toString(order * 2654435761L, 36) + "\",\"items\":[{\"sku\":\"SKU-" + random.nextInt(5000) + "\",\"quantity\":"
            + (1 + random.nextInt(4)) + "}],\"amount\":" + random.nextInt(900_000) + ",\"currency\":\"KRW\",\"note\":\"leave it at the door\",\"sent_at\":"
            + System.currentTimeMillis() + "}";
        return new ProducerRecord<>("orders", "c" + order % 100_000, value);
    }
}
