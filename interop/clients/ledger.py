"""Sends ten payments, then books each in the file argv[1], and commits its offset "first" or "last" (argv[2])."""

import os
import sys

from confluent_kafka import Consumer, Producer

cluster = {"bootstrap.servers": os.environ["KAFKA_BOOTSTRAP_SERVERS"]}
if os.environ["EOS_RESTARTS"] == "0":
    producer = Producer({**cluster, "enable.idempotence": True})
    for order in range(10):
        producer.produce("payments", f"ORD-{order}")
    producer.flush()

consumer = Consumer({**cluster, "group.id": "ledger", "auto.offset.reset": "earliest", "enable.auto.commit": False})
consumer.subscribe(["payments"])
with open(sys.argv[1], "ab", buffering=0) as ledger:
    while (record := consumer.poll()) and (payment := record.value()):
        if sys.argv[2] == "first":
            consumer.commit(message=record, asynchronous=False)
        ledger.write(payment + b"\n")
        if sys.argv[2] == "last":
            consumer.commit(message=record, asynchronous=False)
        if payment == b"ORD-9":
            break
consumer.close()
