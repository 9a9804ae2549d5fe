"""Real MirrorMaker 2 is killed and copies records again. eos finds exactly those, and its remedy prevents them.

One cluster plays both parts, under two aliases.
"""

import json
import os
import time
from pathlib import Path

from confluent_kafka import Message, Producer

import connect
import lab
import real_kafka

MAIN = "org.apache.kafka.connect.mirror.MirrorMaker"
JARS = connect.jars("org.apache.kafka", "connect-mirror", os.environ.get("KAFKA_VERSION", "4.3.1"))
PAYMENTS = 200


def payment_of(message: Message) -> str:
    return str(json.loads(message.value() or "")["id"])


def crash(address: str, source: str, remedy: dict[str, object]) -> set[connect.Place]:
    """Returns the surplus copies that a consumer gets after MirrorMaker was killed once."""
    topic = f"payments-{source}"
    settings: dict[str, object] = {"clusters": f"{source},west", "plugin.discovery": "service_load"}
    settings |= {f"{source}.bootstrap.servers": address, "west.bootstrap.servers": address}
    settings |= {f"{source}->west.enabled": "true", f"{source}->west.topics": topic, "replication.factor": 1}
    settings |= {f"west->{source}.emit.heartbeats.enabled": "false", "west.offset.flush.interval.ms": 600_000}
    settings |= {f"{name}.topic.replication.factor": 1 for name in ("checkpoints", "heartbeats", "offset-syncs")}
    settings |= {f"{store}.storage.replication.factor": 1 for store in ("config", "offset", "status")}
    settings |= {f"west.{store}.storage.partitions": 1 for store in ("offset", "status")}
    settings |= {f"west.{name}": value for name, value in connect.QUICK_TAKEOVER.items()} | remedy
    settings["listeners"] = f"http://127.0.0.1:{real_kafka.free_ports()}"
    producer = Producer({"bootstrap.servers": address})

    def pay(numbers: range) -> None:
        for number in numbers:
            payment = {"id": f"PAY-{number:05}", "cents": number * 7919 % 9000}
            producer.produce(topic, json.dumps(payment), f"ACC-{number % 17}")
            producer.flush()

    def wait_for(payments: int) -> None:
        def has_arrived() -> bool:
            time.sleep(1)
            return len(set(map(payment_of, connect.consume(address, f"{source}.{topic}")))) == payments

        lab.wait_until(f"{payments} mirrored payments", has_arrived)

    for start in 0, PAYMENTS:
        pay(range(start, start + PAYMENTS))
        with connect.worker(MAIN, settings, JARS):
            wait_for(start + PAYMENTS)
    return connect.surplus(connect.consume(address, f"{source}.{topic}"), payment_of)


with real_kafka.started(Path("broker"), "num.partitions=2") as broker:
    replayed = crash(broker, "east", {})
    assert replayed, "the crash replayed nothing"
    connect.expect_replay("broker/data", "east.payments-east", "mirrormaker", replayed)

    remedy: dict[str, object] = {
        "west.exactly.once.source.support": "enabled",
        "dedicated.mode.enable.internal.rest": "true",
    }
    replayed = crash(broker, "north", remedy)
    lab.expect("the replay under the remedy", replayed, set())
    connect.expect_replay("broker/data", "north.payments-north", "mirrormaker", replayed)
