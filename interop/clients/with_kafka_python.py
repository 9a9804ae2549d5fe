"""The client of pipeline.py, on kafka-python."""

import sys
from itertools import islice

from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition

producer = KafkaProducer(bootstrap_servers=sys.argv[1], transactional_id="copier-1", compression_type="gzip")
producer.init_transactions()
for prefix, end in (("a", producer.abort_transaction), ("c", producer.commit_transaction)):
    producer.begin_transaction()
    for number in range(10):
        producer.send("in", f"{prefix}{number}".encode())
    producer.flush()
    end()

consumer = KafkaConsumer(
    "in",
    bootstrap_servers=sys.argv[1],
    group_id="copier",
    isolation_level="read_committed",
    auto_offset_reset="earliest",
    enable_auto_commit=False,
)
for record in islice(consumer, 10):
    producer.begin_transaction()
    producer.send("out", record.value)
    offsets = {TopicPartition("in", 0): OffsetAndMetadata(record.offset + 1, "", -1)}
    producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
    producer.commit_transaction()
    print(record.value.decode())
consumer.close()
producer.close()
