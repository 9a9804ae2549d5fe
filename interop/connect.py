"""Real Kafka Connect workers, and what a plain consumer gets from the topics that they write."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, TopicPartition

import lab

# A killed worker's successor takes over within seconds.
QUICK_TAKEOVER = {"scheduled.rebalance.max.delay.ms": 0, "session.timeout.ms": 6000, "heartbeat.interval.ms": 2000}
Place = tuple[int, int]


def jars(group: str, artifact: str, version: str) -> Path:
    """A folder with a Maven artifact and what it needs at run time."""
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "eos-interop", f"{artifact}-{version}")
    if not (home / "libs").exists():
        home.mkdir(parents=True, exist_ok=True)
        coordinates = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
        (home / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>jars</artifactId>"
            f"<version>1</version><dependencies><dependency>{coordinates}</dependency></dependencies></project>"
        )
        options = [f"-DoutputDirectory={home / 'partial'}", "-DincludeScope=runtime"]
        lab.run("mvn", "-q", "-B", "-f", home / "pom.xml", "dependency:copy-dependencies", *options)
        (home / "partial").rename(home / "libs")
    return home / "libs"


@contextlib.contextmanager
def worker(main: str, settings: dict[str, object], libraries: Path | None = None) -> Iterator[None]:
    """Runs a worker for the length of a block, and then kills it as a crash would."""
    Path("worker.properties").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    classes = os.environ["CLASSPATH"] + (f":{libraries}/*" if libraries else "")
    with subprocess.Popen([*lab.JAVA, "-Xmx512m", "-cp", classes, main, "worker.properties"]) as process:
        try:
            yield
        finally:
            process.kill()


def consume(address: str, topic: str) -> list[Message]:
    """What a read_committed consumer gets, without the tombstones."""
    settings = {"bootstrap.servers": address, "group.id": "unused", "enable.auto.commit": False, "log_level": 0}
    consumer = Consumer(settings | {"enable.partition.eof": True, "fetch.wait.max.ms": 200})
    known = consumer.list_topics(timeout=lab.PATIENCE_S).topics
    left = set(known[topic].partitions) if topic in known else set()
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in left])
    messages = []
    while left:
        message = consumer.poll(1)
        if message is None:
            continue
        if (error := message.error()) and error.code() == KafkaError._PARTITION_EOF:
            left.discard(message.partition() or 0)
        elif not error and message.value():
            messages.append(message)
    consumer.close()
    return messages


def surplus(messages: list[Message], event_of: Callable[[Message], Hashable]) -> set[Place]:
    seen, places = set(), set()
    for message in messages:
        if event_of(message) in seen:
            places.add((message.partition() or 0, message.offset() or 0))
        seen.add(event_of(message))
    return places


def expect_replay(directory: str, topic: str, sender: str, places: set[Place]) -> None:
    """With no key, eos lists exactly these copies, and names the setting that prevents them."""
    report = lab.eos_json("triage", directory, "--topic", topic)
    rows = report["duplicates"]
    found = {(copy["partition"], copy["offset"]) for row in rows for copy in row["copies"][1:]}
    lab.expect(f"the surplus copies in {topic}", found, places)
    lab.expect("their senders", {row["sender"] for row in rows}, {sender} if places else set())
    steps = [finding["next_step"] for finding in report["findings"] if finding["id"] == "duplicate-records"]
    lab.expect("the remedy", any("exactly.once.source.support" in step for step in steps), bool(places))
    print(f"note: {len(places)} surplus copies in {topic}")
