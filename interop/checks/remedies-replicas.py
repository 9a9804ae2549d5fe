"""The remedy for a damaged replica and a damaged KRaft log is followed on three real nodes, and every record comes back.

The printed command must refuse while the damaged replica still leads, and where no other replica does.
"""

import contextlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import busybox
import lab
import repairs
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

PORTS = {node: repairs.ports(node) for node in (1, 2, 3)}
ADDRESSES = {node: f"127.0.0.1:{port}" for node, port in PORTS.items()}
VOTERS = ",".join(f"{node}@127.0.0.1:{port + 1}" for node, port in PORTS.items())
DATA = Path("node-3/data")


def start(node: int) -> None:
    settings = [f"node.id={node}", f"controller.quorum.voters={VOTERS}", "leader.imbalance.check.interval.seconds=1",
                "controller.quorum.fetch.timeout.ms=10000", "broker.session.timeout.ms=30000"]
    lab.run(os.environ["KAFKA"], "start", f"node-{node}", *settings, variables={"KAFKA_PORT": str(PORTS[node])})


def leader() -> int:
    return int(admin.list_topics("orders", lab.PATIENCE_S).topics["orders"].partitions[0].leader)


def refuses(topic: str) -> None:
    """Damages node 3's replica for a moment, and names a copy of it as the sound one."""
    shutil.copytree(DATA / f"{topic}-0", f"sound-{topic}/{topic}-0")
    batch = repairs.batches(DATA / f"{topic}-0")[2]
    batch.flip()
    [finding] = lab.eos_json("verify", DATA, f"sound-{topic}", "--topic", topic)["findings"]
    batch.flip()
    [command] = finding["commands"]
    refusal = busybox.shell(command, (1,), SAVE=os.getcwd(), BOOTSTRAP=ADDRESSES[1])
    lab.expect(f"errors, and whether {topic}-0 stayed", (refusal.stderr, (DATA / f"{topic}-0").exists()), ("", True))


busybox.add_tool("kafka-topics.sh", os.environ["KAFKA"], "topics")
busybox.add_tool("kafka-metadata-quorum.sh", os.environ["KAFKA"], "run", "org.apache.kafka.tools.MetadataQuorumCommand")
try:
    with ThreadPoolExecutor() as pool:
        list(pool.map(start, PORTS))
    replicas = {"orders": [3, 1, 2], "lonely": [3]}
    topics = [NewTopic(topic, 1, replica_assignment=[nodes], config=repairs.CONFIG) for topic, nodes in replicas.items()]
    repairs.create(ADDRESSES[1], topics)
    repairs.fill(ADDRESSES[1], list(replicas), repairs.now_ms())
    expected = repairs.read(ADDRESSES[1], list(replicas))
    lab.expect("records", len(expected["orders"]), 4 * repairs.BATCHES)
    admin = AdminClient({"bootstrap.servers": ADDRESSES[1], "log_level": 2})
    lab.wait_until("node 3 to lead", lambda: leader() == 3)
    refuses("orders")
    lab.kafka("stop", "node-3")
    refuses("lonely")

    repairs.batches(DATA / "orders-0")[13].flip()
    repairs.batches(DATA / "__cluster_metadata-0")[3].flip()
    alone = lab.eos_json("verify", DATA, "--topic", "__cluster_metadata")["findings"]
    lab.expect("tools without another copy", [command.split()[0] for found in alone for command in found["commands"]], ["eos"])
    findings = [found for found in lab.eos_json("verify", DATA, "node-1/data")["findings"] if found["severity"] != "note"]
    lab.expect("findings", [found["topic"] for found in findings], ["__cluster_metadata", "orders"])
    repairs.follow(findings, BOOTSTRAP=ADDRESSES[1])
    left = [name for name in ("__cluster_metadata-0", "lonely-0", "orders-0") if (DATA / name).exists()]
    lab.expect("directories left", left, ["lonely-0"])

    start(3)
    lab.wait_until("node 3 to lead again", lambda: leader() == 3)
    lab.expect("the records from node 3", repairs.read(ADDRESSES[3], list(replicas)), expected)
    lab.expect("damage", [row for row in lab.eos_json("verify", DATA)["damage"] if row["finding"] != "torn-tail"], [])
finally:
    for node in PORTS:
        with contextlib.suppress(AssertionError):
            lab.kafka("kill", f"node-{node}")
