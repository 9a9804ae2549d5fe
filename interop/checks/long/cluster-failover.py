"""Of three real brokers, one is killed in mid-run, and then a quota throttles the reader. No record is missed or read twice."""

import json
import os
import subprocess
import time
from pathlib import Path

import lab
import live
import real_kafka

ORDERS = 60_000
COMMON = [
    "offsets.topic.replication.factor=3", "transaction.state.log.replication.factor=3", "transaction.state.log.min.isr=2",
    "offsets.topic.num.partitions=3", "transaction.state.log.num.partitions=3",
    "broker.session.timeout.ms=4000", "broker.heartbeat.interval.ms=500",
]  # fmt: skip


def start_broker(node: int, controller_port: int) -> None:
    port = real_kafka.free_ports()
    listener = f"PLAINTEXT://127.0.0.1:{port}"
    settings = [f"node.id={node}", "process.roles=broker", f"controller.quorum.voters=1@127.0.0.1:{controller_port}"]
    settings += [f"listeners={listener}", f"advertised.listeners={listener}"]
    lab.run(os.environ["KAFKA"], "start", f"broker-{node}", *COMMON, *settings)


def expect_all(what: str, report: dict[str, list[dict[str, str]]]) -> None:
    lab.expect(f"duplicates {what}", sorted({row["key"] for row in report["duplicates"]}), repeated)
    lab.expect(f"not covered {what}", live.not_covered(report), "")


with real_kafka.started(Path("broker-1"), *COMMON) as address:
    for node in (2, 3):
        start_broker(node, int(os.environ["KAFKA_PORT"]) + 1)
    repeated = sorted(json.loads(lab.run(*lab.JAVA, "Replicated", ORDERS, 6, 3).stdout))
    lab.wait_until("the last markers", lambda: not live.open_verdicts("-b", address))
    whole = live.verdicts("-b", address)
    dupes = [lab.EOS, "dupes", "--key", "order_id", "-b", address, "--format", "json"]
    fetch = [lab.EOS, "fetch", "-b", address, "--out", "fetched"]
    with (
        subprocess.Popen([*dupes, "--max-rate", "1MB"], stdout=subprocess.PIPE) as reading,
        subprocess.Popen([*fetch, "--max-rate", "1MB"]) as fetching,
    ):
        lab.wait_until("the first batches", lambda: any(Path("fetched").glob("orders-*/*.log")))
        lab.kafka("kill", "broker-3")
        assert reading.poll() is None and fetching.poll() is None, "the runs ended before the kill"
        expect_all("across the kill", json.loads(reading.communicate()[0]))
        lab.expect("the exit code of eos fetch", fetching.wait(), 0)
    live.expect_same("the directory fetched across the kill", live.verdicts("fetched"), whole)
    live.expect_same("two brokers", live.verdicts("-b", address), whole)
    live.expect_same("the files", live.verdicts("broker-1/data", "broker-2/data"), whole)

    quota = ["--alter", "--add-config", "consumer_byte_rate=200000", "--entity-type", "clients", "--entity-name", "eos"]
    lab.kafka("configs", "--bootstrap-server", address, *quota)
    start = time.monotonic()
    expect_all("under a quota", json.loads(lab.run(*dupes, codes=(1,)).stdout))
    print(f"note: {time.monotonic() - start:.0f} s under a quota of 200 kB/s on each of two brokers")
    lab.kafka("kill", "broker-2")
