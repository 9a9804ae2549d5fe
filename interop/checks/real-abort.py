"""The abort command that eos prints frees the partition on real Kafka, also where retention has deleted the data."""

import json
import shlex
import shutil
from pathlib import Path

import lab
import real_kafka

shutil.copytree(lab.ROOT / "testdata/kafka/4.3.1/hanging/data", "broker/data")
hanging = [row for row in lab.eos_json("txns", "broker/data")["open_transactions"] if row["verdict"] == "hanging"]
lab.expect("hanging", [row["topic"] for row in hanging], ["payments", "trimmed"])


def held_back() -> set[str]:
    """`slow` is merely open, and its coordinator may time it out at any moment."""
    partitions = json.loads(lab.run(*lab.JAVA, "Oracle").stdout)["partitions"]
    return {row["topic"] for row in partitions if row["last_stable_offset"] < row["high_watermark"]} - {"slow"}


with real_kafka.started(Path("broker"), "log.retention.ms=-1") as address:
    lab.expect("held back before", held_back(), {"payments", "trimmed"})
    for row in hanging:
        _tool, *arguments = shlex.split(row["abort_command"].replace("$BOOTSTRAP", address))
        lab.kafka("transactions", *arguments)
    lab.expect("held back after", held_back(), set())
lab.expect("still hanging", [row for row in lab.eos_json("txns", "broker/data")["open_transactions"] if row["verdict"] == "hanging"], [])
