"""A tiered topic is read whole through the broker, although its files begin later. The remote storage is that of Kafka's own tests."""

import json
import os
from pathlib import Path

import lab
import live
import real_kafka

version = os.environ.get("KAFKA_VERSION", "4.3.1")
lab.run("mvn", "-q", "-B", "dependency:copy", f"-Dartifact=org.apache.kafka:kafka-storage:{version}:jar:test", "-DoutputDirectory=plugin")
Path("remote").mkdir()
settings = [
    "remote.log.storage.system.enable=true",
    "remote.log.storage.manager.class.name=org.apache.kafka.server.log.remote.storage.LocalTieredStorage",
    f"remote.log.storage.manager.class.path={next(Path('plugin').absolute().iterdir())}",
    f"rsm.config.dir={Path('remote').absolute()}",
    "remote.log.metadata.manager.listener.name=PLAINTEXT",
    "rlmm.config.remote.log.metadata.topic.replication.factor=1",
    "rlmm.config.remote.log.metadata.topic.min.isr=1",
    "rlmm.config.remote.log.metadata.topic.num.partitions=1",
    "remote.log.manager.task.interval.ms=500",
    "log.retention.check.interval.ms=500",
    "log.initial.task.delay.ms=500",
]
with real_kafka.started(Path("broker"), *settings) as address:
    topic = ["remote.storage.enable=true", "segment.bytes=1048576", "local.retention.bytes=1", "retention.ms=-1", "file.delete.delay.ms=0"]
    repeated = sorted(json.loads(lab.run(*lab.JAVA, "Replicated", 60_000, 3, 1, *topic).stdout))
    lab.wait_until("the move to remote storage", lambda: not any(Path("broker/data").glob(f"orders-*/{0:020}.log")))
    lab.run(lab.EOS, "fetch", "-b", address, "--topic", "orders", "--out", "fetched")
    for source in (["-b", address], ["fetched"]):
        report = lab.eos_json("dupes", *source, "--topic", "orders", "--key", "order_id")
        lab.expect(f"duplicates in {source}", sorted({row["key"] for row in report["duplicates"]}), repeated)
        lab.expect(f"not covered in {source}", live.not_covered(report), "")
    assert "tiered" in live.not_covered(lab.eos_json("dupes", "broker/data", "--topic", "orders", "--key", "order_id"))
