"""Turns payments into invoices, and exits at the end of its input.

invoicer.py seed            writes the payments
invoicer.py first PROTOCOL  commits its offset, and then writes
invoicer.py last PROTOCOL   writes, and then commits its offset
invoicer.py txn PROTOCOL    does both in a transaction
"""

import json
import os
import sys
import time

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

PAYMENTS = 300
BATCH = 50
CLUSTER = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}


def seed() -> None:
    producer = Producer({**CLUSTER, "enable.idempotence": True})
    for number in range(PAYMENTS):
        producer.produce("payments", json.dumps({"id": f"PAY-{number:05d}"}))
    producer.flush()


def next_batch(consumer: Consumer) -> list[str]:
    """The ids of the next payments; none at the end of the topic."""
    ids: list[str] = []
    while len(ids) < BATCH and (record := consumer.poll()) is not None:
        if (error := record.error()) is None:
            ids.append(json.loads(record.value() or "")["id"])
        elif error.code() == KafkaError._PARTITION_EOF:
            break
        else:
            raise KafkaException(error)
    return ids


def invoice(mode: str, protocol: str) -> None:
    reading = {"auto.offset.reset": "earliest", "enable.auto.commit": False, "enable.partition.eof": True}
    consumer = Consumer({**CLUSTER, **reading, "group.id": "invoicer", "group.protocol": protocol})
    identity = {"transactional.id": "invoicer-1"} if mode == "txn" else {}
    producer = Producer({**CLUSTER, **identity, "enable.idempotence": True})
    if mode == "txn":
        producer.init_transactions()
    consumer.subscribe(["payments"])
    while ids := next_batch(consumer):
        if mode == "first":
            consumer.commit(asynchronous=False)
        if mode == "txn":
            producer.begin_transaction()
        for payment in ids:
            producer.produce("invoices", json.dumps({"id": payment, "issued": time.time()}))
        producer.flush()
        if mode == "last":
            consumer.commit(asynchronous=False)
        if mode == "txn":
            positions = consumer.position(consumer.assignment())
            producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
            producer.commit_transaction()
    consumer.close()


if sys.argv[1] == "seed":
    seed()
else:
    invoice(sys.argv[1], sys.argv[2])
