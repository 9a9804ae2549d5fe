"""Each remedy that eos verify prints for one broker is followed on real Kafka, and no readable record is lost.

One broker with two disks and tiered storage holds a topic for each fault. It is spoiled and repaired after a clean stop, and
again after a kill. The topics named unwise-* get what eos warns against, and must lose what eos says that they would.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import busybox
import lab
import repairs
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from repairs import flip, zero

DISKS = [Path("broker/data").resolve(), Path("broker/second disk").resolve()]
REMOTE = Path("remote").resolve()
PORT = repairs.ports()
SETTINGS = [
    f"log.dirs={DISKS[0]},{DISKS[1]}",
    "transaction.state.log.num.partitions=1",
    "offsets.topic.num.partitions=1",
    "log.initial.task.delay.ms=500",
    "log.retention.check.interval.ms=500",
    "log.index.size.max.bytes=12000",
    "remote.log.storage.system.enable=true",
    "remote.log.storage.manager.class.name=DirectoryStorage",
    f"remote.log.storage.manager.class.path={os.environ['CLASSPATH'].split(':')[-1]}",
    "remote.log.manager.task.interval.ms=500",
    "remote.log.metadata.manager.listener.name=PLAINTEXT",
    "rlmm.config.remote.log.metadata.topic.num.partitions=1",
    "rlmm.config.remote.log.metadata.topic.replication.factor=1",
    "rlmm.config.remote.log.metadata.topic.min.isr=1",
    f"rsm.config.dir={REMOTE}",
]
PLAIN = """crc crc-first crc-last zeros length base-offset leader-epoch many torn index-and-batch index timeindex snapshot
    topic-id topic-id-absent topic-id-flipped epochs two-disks deleted crash crash-torn unwise-topic-id unwise-index""".split()
TRANSACTIONAL = ["txnindex", "txn-data", "txn-marker", "txn-torn"]
TIERED = ["tiered", "tiered-later", "unwise-tiered"]
TOPICS = PLAIN + TRANSACTIONAL + TIERED


@contextlib.contextmanager
def broker(ending: str) -> Iterator[str]:
    lab.run(os.environ["KAFKA"], "start", "broker", *SETTINGS, variables={"KAFKA_PORT": str(PORT)})
    try:
        yield f"127.0.0.1:{PORT}"
    finally:
        lab.kafka(ending, "broker")


def directory(topic: str) -> Path:
    return next(disk / f"{topic}-0" for disk in DISKS if (disk / f"{topic}-0").exists())


def batches(topic: str) -> list[repairs.Batch]:
    return repairs.batches(directory(topic))


def first_file(topic: str, extension: str) -> Path:
    return min(directory(topic).glob(f"*.{extension}"))


def lose(topic: str, offsets: Iterable[int]) -> None:
    for offset in offsets:
        del expected[topic][offset]


def tear(topic: str, batches_lost: int) -> None:
    lost = batches(topic)[-batches_lost:]
    lab.expect("files of the last batches", len({batch.file for batch in lost}), 1)
    os.truncate(lost[0].file, lost[0].position + 70)
    lose(topic, range(lost[0].offsets.start, lost[-1].offsets.stop))


def wait_for_offload(topics: list[str]) -> None:
    lab.wait_until("tiered storage", lambda: all(len(list(directory(topic).glob("*.log"))) == 1 for topic in topics))


def repair(faulty: set[str | None], *more_paths: Path) -> None:
    """`faulty` are the topics that must have a finding. None stands for the log directory's own files."""
    findings = lab.eos_json("verify", *DISKS, *more_paths)["findings"]
    lab.expect("topics with findings", {found["topic"] for found in findings if found["id"] != "missing-offsets"}, faulty)
    repairs.follow(findings)


def check_records(address: str) -> None:
    """Each partition has what it should, and takes and serves a new record."""
    actual = repairs.read(address, TOPICS)
    for topic in TOPICS:
        lab.expect(f"the records of {topic}", actual[topic], expected[topic])
    repairs.send(repairs.producer_of(address, TOPICS), TOPICS, start, count=1)
    for topic, records in repairs.read(address, TOPICS).items():
        lab.expect(f"{topic} after a write", list(records.values()), [*expected[topic].values(), f"{start}-0".encode()])
        expected[topic] = records


REMOTE.mkdir()
# Markers have the broker's time. The records lie after that, so they alone decide where segments roll.
start = repairs.now_ms() + 1_800_000
with broker(ending="stop") as address:
    tiered = repairs.CONFIG | {"remote.storage.enable": "true", "local.retention.bytes": "1", "file.delete.delay.ms": "0"}
    repairs.create(address, [NewTopic(topic, 1, 1, config=tiered if topic in TIERED else repairs.CONFIG) for topic in TOPICS])
    repairs.fill(address, PLAIN + TIERED, start)
    producer = repairs.producer_of(address, TRANSACTIONAL, "writer")
    producer.init_transactions()
    for number in range(12):
        producer.begin_transaction()
        repairs.send(producer, TRANSACTIONAL, start + 250 * number)
        producer.abort_transaction() if number % 3 == 2 else producer.commit_transaction()
    del producer
    with_deleted = repairs.read(address, ["deleted"])["deleted"]
    admin = AdminClient({"bootstrap.servers": address})
    for deleted in admin.delete_records([TopicPartition("deleted", 0, 12)]).values():
        deleted.result()
    del admin
    wait_for_offload(TIERED)
    expected = repairs.read(address, TOPICS)
    lab.expect("committed records", len(expected["txnindex"]), 32)
    lab.expect("tiered records", len(expected["tiered"]), 4 * repairs.BATCHES)

# Where a marker may be lost, eos offers an export and no repair.
marker = next(batch for batch in batches("txn-marker") if batch.is_marker)
marker.flip()
[unsafe] = lab.eos_json("verify", *DISKS, "--topic", "txn-marker")["findings"]
[export] = unsafe["commands"]
exported = busybox.shell(export, (1,)).stdout
lab.expect("records not exported", [value for value in expected["txn-marker"].values() if value.decode() not in exported], [])
marker.flip()

lose("crc", batches("crc")[13].flip())
lose("crc-first", batches("crc-first")[0].flip())
lose("crc-last", batches("crc-last")[-1].flip())
lose("length", batches("length")[24].flip(10))
lose("txn-data", batches("txn-data")[2].flip())
batches("base-offset")[13].flip(5)
batches("leader-epoch")[13].flip(15)
many = batches("many")
lose("many", [*many[1].flip(), *many[3].flip(), *many[25].flip()])
many[6].flip(6)
first, second = batches("zeros")[3:5]
with first.file.open("r+b") as file:
    file.seek(first.position + 70)
    file.write(bytes(first.size))
lose("zeros", [*first.offsets, *second.offsets])
tear("torn", 5)
# This takes the last transaction, which was aborted, and its marker.
aborted = batches("txn-torn")[-2]
os.truncate(aborted.file, aborted.position + 70)
lose("index-and-batch", batches("index-and-batch")[2].flip())
os.truncate(first_file("index-and-batch", "index"), 11)
flip(first_file("index", "index"), 7)
flip(first_file("timeindex", "timeindex"), 7)
flip(first_file("txnindex", "txnindex"), 9)
flip(max(directory("snapshot").glob("*.snapshot")), 12)
zero(directory("topic-id") / "partition.metadata")
(directory("topic-id-absent") / "partition.metadata").unlink()
metadata = directory("topic-id-flipped") / "partition.metadata"
metadata.write_text(re.sub("(?<=topic_id: .).", lambda found: "B" if found[0] == "A" else "A", metadata.read_text()))
zero(directory("epochs") / "leader-epoch-checkpoint")
zero(directory("tiered") / "leader-epoch-checkpoint")
shutil.copytree(directory("two-disks"), next(disk for disk in DISKS if disk != directory("two-disks").parent) / "two-disks-0")
(DISKS[1] / "lost+found").mkdir()
(directory("__cluster_metadata") / "quorum-state").write_text("")
zero(directory("__cluster_metadata") / "partition.metadata")
zero(directory("__cluster_metadata") / "leader-epoch-checkpoint")
sound = {"topic-id-flipped", "deleted", "crash", "crash-torn", "txn-marker", "tiered-later"}
repair({None, "__cluster_metadata", *(topic for topic in TOPICS if topic not in sound and not topic.startswith("unwise"))})

(directory("unwise-topic-id") / "partition.metadata").unlink()
expected["unwise-topic-id"] = {}
cut = [batch for batch in batches("unwise-index")[2:] if batch.file == first_file("unwise-index", "log")]
cut[0].flip()
first_file("unwise-index", "index").unlink()
lose("unwise-index", range(cut[0].offsets.start, cut[-1].offsets.stop))
(directory("unwise-tiered") / "leader-epoch-checkpoint").unlink()
TOPICS.remove("unwise-tiered")

with broker(ending="kill") as address:
    check_records(address)
    # Its local segment then has a later leader epoch than the first remote ones.
    repairs.fill(address, ["tiered-later"], start + 10_000)
    repairs.send(repairs.producer_of(address, ["unwise-tiered"]), ["unwise-tiered"], start, count=1)
    wait_for_offload(["tiered-later"])
    lab.wait_until("the loss of the remote segments", lambda: not list(REMOTE.glob("unwise-tiered.*.log")))
    expected |= repairs.read(address, ["tiered-later"])
    remote_segments = set(REMOTE.glob("tiered*.log"))

shutil.copytree(directory("tiered-later"), "replica/tiered-later-0")
zero(directory("tiered-later") / "leader-epoch-checkpoint")
[alone] = lab.eos_json("verify", *DISKS, "--topic", "tiered-later")["findings"]
lab.expect("commands without a replica", alone["commands"], [])
lose("crash", batches("crash")[13].flip())
tear("crash-torn", 3)
for name in ["replication-offset", "recovery-point-offset", "log-start-offset", "cleaner-offset"]:
    for disk in DISKS:
        zero(disk / f"{name}-checkpoint")
flip(DISKS[0] / "bootstrap.checkpoint", 70)
expected["deleted"] = with_deleted | expected["deleted"]
cluster_id = re.findall("cluster.id=.*", (DISKS[1] / "meta.properties").read_text())[0]
zero(DISKS[1] / "meta.properties")
repair({None, "crash", "crash-torn", "tiered-later"}, Path("replica"))
# This remedy has no command.
(DISKS[1] / "meta.properties").write_text(f"version=1\nnode.id=1\n{cluster_id}\n")

with broker(ending="stop") as address:
    check_records(address)
lab.expect("deleted remote segments", remote_segments - set(REMOTE.glob("tiered*.log")), set())
left = lab.eos_json("verify", *DISKS)["findings"]
lab.expect("findings that are left", [found["message"] for found in left if found["id"] != "missing-offsets"], [])
