"""The client of pipeline.py, on librdkafka."""

import sys
from collections.abc import Callable

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

# When its only broker hangs up, librdkafka bootstraps again, and can then wait for ever on the connection it gave up.
cluster = {"bootstrap.servers": sys.argv[1], "metadata.recovery.strategy": "none"}
producer = Producer({**cluster, "transactional.id": "copier-1", "compression.type": "lz4"})


def retrying(call: Callable[[], None]) -> None:
    """librdkafka leaves some retries to the application."""
    while True:
        try:
            return call()
        except KafkaException as failure:
            if not failure.args[0].retriable():
                raise


producer.init_transactions()
for prefix, end in (("a", producer.abort_transaction), ("c", producer.commit_transaction)):
    producer.begin_transaction()
    for number in range(10):
        producer.produce("in", f"{prefix}{number}")
    producer.flush()
    retrying(end)

consumer = Consumer({**cluster, "group.id": "copier", "auto.offset.reset": "earliest", "enable.auto.commit": False})
consumer.subscribe(["in"])
for _ in range(10):
    record = consumer.poll()
    assert record
    value, offset = record.value(), record.offset()
    assert value and offset is not None, record.error()
    producer.begin_transaction()
    producer.produce("out", value)
    producer.send_offsets_to_transaction([TopicPartition("in", 0, offset + 1)], consumer.consumer_group_metadata())
    retrying(producer.commit_transaction)
    print(value.decode())
consumer.close()
