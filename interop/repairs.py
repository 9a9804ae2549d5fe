"""Fills topics on real Kafka, spoils their files, and follows the remedies that eos prints."""

import os
import struct
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import busybox
import lab
import real_kafka
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

# Each batch is stamped 100 ms after the one before, so a segment holds about ten.
CONFIG = {"segment.ms": "950", "index.interval.bytes": "200", "retention.ms": "-1"}
BATCHES = 28
Records = dict[int, bytes]


def ports(node: int = 0) -> int:
    """The first of a node's four ports. FIRST_PORT chooses them."""
    return int(os.environ["FIRST_PORT"]) + 4 * node if "FIRST_PORT" in os.environ else real_kafka.free_ports()


def create(address: str, topics: list[NewTopic]) -> None:
    admin = AdminClient({"bootstrap.servers": address})
    for created in admin.create_topics(topics).values():
        created.result()


def send(producer: Producer, topics: list[str], time_ms: int, count: int = 4) -> None:
    """One batch to each topic."""
    for topic in topics:
        for number in range(count):
            producer.produce(topic, f"{time_ms}-{number}".encode(), partition=0, timestamp=time_ms)
    lab.expect("unsent records", producer.flush(lab.PATIENCE_S), 0)


def producer_of(address: str, topics: list[str], transactional_id: str | None = None) -> Producer:
    """It knows the leaders already, so that one flush makes one batch."""
    config: dict[str, Any] = {"bootstrap.servers": address, "enable.idempotence": True, "linger.ms": 1000}
    producer = Producer(config | ({"transactional.id": transactional_id} if transactional_id else {}))
    for topic in topics:
        producer.list_topics(topic, lab.PATIENCE_S)
    return producer


def fill(address: str, topics: list[str], start_ms: int) -> None:
    producer = producer_of(address, topics)
    for batch in range(BATCHES):
        send(producer, topics, start_ms + 100 * batch)


def now_ms() -> int:
    return int(time.time() * 1000)


def read(address: str, topics: list[str]) -> dict[str, Records]:
    """All that a read_committed consumer gets. Any error, a bad CRC included, fails the check."""
    settings = {"group.id": "unused", "enable.auto.commit": False, "enable.partition.eof": True, "check.crcs": True}
    consumer = Consumer({"bootstrap.servers": address, "fetch.wait.max.ms": 50, **settings})
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING) for topic in topics])
    records: dict[str, Records] = {topic: {} for topic in topics}
    unfinished = set(topics)
    while unfinished:
        message = consumer.poll(60)
        assert message is not None, f"no end of {unfinished}"
        topic, offset, error = message.topic(), message.offset(), message.error()
        if error is None:
            assert topic is not None and offset is not None
            records[topic][offset] = message.value() or b""
        else:
            assert error.code() == KafkaError._PARTITION_EOF, f"{topic}: {error}"
            unfinished.discard(topic or "")
    consumer.close()
    return records


@dataclass
class Batch:
    file: Path
    position: int
    size: int
    offsets: range
    is_marker: bool

    def flip(self, byte: int = -3) -> range:
        """Returns the offsets that a flip among the records costs."""
        flip(self.file, self.position + byte % self.size)
        return self.offsets


def batches(directory: Path) -> list[Batch]:
    found = []
    for file in sorted(directory.glob("*.log")):
        data, position = file.read_bytes(), 0
        while position < len(data):
            base, length, attributes, last_delta = struct.unpack_from(">qi9xhi", data, position)
            found.append(Batch(file, position, length + 12, range(base, base + last_delta + 1), bool(attributes & 32)))
            position += length + 12
    return found


def flip(file: Path, position: int) -> None:
    data = bytearray(file.read_bytes())
    data[position] ^= 0x40
    file.write_bytes(data)


def zero(file: Path) -> None:
    file.write_bytes(bytes(max(file.stat().st_size, 8)))


def follow(findings: list[Any], **variables: str) -> None:
    """Runs every command as it is printed."""
    save = tempfile.mkdtemp(prefix="saved files ")
    for finding in findings:
        for command in finding["commands"]:
            busybox.shell(command, (0, 1) if command.startswith("eos ") else (0,), SAVE=save, **variables)
