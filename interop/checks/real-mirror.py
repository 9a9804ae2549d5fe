"""An audit across two running Kafka clusters finds what a careless mirror skipped, repeated and let through."""

import json
from pathlib import Path

import lab
import real_kafka
from confluent_kafka import Producer

ABORTED = [20, 21]
SKIPPED = [7, 8, 9]
REPEATED = [30]


def send(producer: Producer, orders: list[int]) -> None:
    for order in orders:
        producer.produce("orders", json.dumps({"order_id": order}), partition=0)
    lab.expect("unsent", producer.flush(60), 0)


with real_kafka.started(Path("source")) as source, real_kafka.started(Path("mirror")) as mirror:
    application = Producer({"bootstrap.servers": source, "transactional.id": "shop"})
    application.init_transactions(60)
    for orders in (list(range(20)), ABORTED, list(range(22, 40))):
        application.begin_transaction()
        send(application, orders)
        if orders == ABORTED:
            application.abort_transaction(60)
        else:
            application.commit_transaction(60)
    # A new session waits until the last markers are written.
    Producer({"bootstrap.servers": source, "transactional.id": "shop"}).init_transactions(60)
    mirrored = [order for order in range(40) if order not in SKIPPED] + REPEATED
    send(Producer({"bootstrap.servers": mirror, "enable.idempotence": True}), mirrored)

    sides = ["--source-topic=orders", "--sink-topic=orders", "-b", source, "--sink-bootstrap-server", mirror]
    report = lab.eos_json("audit", "--key=order_id", *sides)

for status, expected in (("lost", SKIPPED), ("duplicated", REPEATED), ("unexpected", ABORTED)):
    lab.expect(status, [int(row["key"]) for row in report["keys"] if row["status"] == status], expected)
lab.expect("certainty", [finding["certainty"] for finding in report["findings"]], ["proven"] * 3)
