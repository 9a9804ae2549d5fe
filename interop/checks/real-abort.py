"""The abort command that eos prints frees the partition on real Kafka, also where retention has deleted the data, and on 2.7."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import lab
import real_kafka
from confluent_kafka import IsolationLevel, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

shutil.copytree(lab.ROOT / "testdata/kafka/4.3.1/hanging/data", "broker/data")
hanging = [row for row in lab.eos_json("txns", "broker/data")["open_transactions"] if row["verdict"] == "hanging"]
lab.expect("hanging", [row["topic"] for row in hanging], ["payments", "trimmed"])


def abort(command: str, address: str, tool_version: str | None = None) -> None:
    _tool, *arguments = shlex.split(command.replace("$BOOTSTRAP", address))
    lab.run(os.environ["KAFKA"], "transactions", *arguments, variables={"KAFKA_VERSION": tool_version} if tool_version else None)


def held_back() -> set[str]:
    """`slow` is merely open, and its coordinator may time it out at any moment."""
    partitions = json.loads(lab.run(*lab.JAVA, "Oracle").stdout)["partitions"]
    return {row["topic"] for row in partitions if row["last_stable_offset"] < row["high_watermark"]} - {"slow"}


with real_kafka.started(Path("broker"), "log.retention.ms=-1") as address:
    lab.expect("held back before", held_back(), {"payments", "trimmed"})
    for row in hanging:
        abort(row["abort_command"], address)
    lab.expect("held back after", held_back(), set())
lab.expect("still hanging", [row for row in lab.eos_json("txns", "broker/data")["open_transactions"] if row["verdict"] == "hanging"], [])

# A broker before 2.8 takes only the other form, and Kafka 4's tool refuses to talk to it.
# It adopts the recorded logs when their topic is created in a new ZooKeeper.
shutil.copytree(lab.ROOT / "testdata/transactions/zookeeper-2.7", "old/data")
[stuck] = [row for row in lab.eos_json("txns", "old/data")["open_transactions"] if row["verdict"] == "hanging"]
Path("old/data/meta.properties").unlink()


@contextlib.contextmanager
def started_with_zookeeper(directory: Path) -> Iterator[str]:
    port = real_kafka.free_ports()
    jars = lab.run(os.environ["KAFKA"], "classpath", variables={"KAFKA_VERSION": "2.7.2"}).stdout.strip()
    java = [*lab.JAVA, "-cp", jars]
    zookeeper = {"dataDir": directory / "zookeeper", "clientPortAddress": "127.0.0.1", "clientPort": port + 1, "admin.enableServer": "false"}
    broker = {"broker.id": 1, "log.dirs": directory / "data", "listeners": f"PLAINTEXT://127.0.0.1:{port}", "log.retention.ms": -1,
              "zookeeper.connect": f"127.0.0.1:{port + 1}", "zookeeper.connection.timeout.ms": 120_000}
    with contextlib.ExitStack() as running:
        for main, settings in [("org.apache.zookeeper.server.ZooKeeperServerMain", zookeeper), ("kafka.Kafka", broker)]:
            file = directory / f"{main}.properties"
            file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
            running.callback(running.enter_context(subprocess.Popen([*java, main, str(file)])).kill)
        yield f"127.0.0.1:{port}"


with started_with_zookeeper(Path("old")) as address:
    admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
    admin.list_topics(timeout=lab.PATIENCE_S)
    admin.create_topics([NewTopic("left", 1, 1)], operation_timeout=60)["left"].result()

    def end_of_left(isolation: IsolationLevel) -> int:
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        [answer] = admin.list_offsets({TopicPartition("left", 0): latest}, isolation_level=isolation).values()
        return int(answer.result().offset)

    lab.wait_until("a leader for left-0", lambda: admin.list_topics("left", timeout=60).topics["left"].partitions[0].leader == 1)
    lab.expect("the last stable offset before", end_of_left(IsolationLevel.READ_COMMITTED), stuck["first_offset"])
    abort(stuck["abort_command"], address, tool_version="3.9.1")
    lab.expect("the last stable offset after", end_of_left(IsolationLevel.READ_COMMITTED), end_of_left(IsolationLevel.READ_UNCOMMITTED))
