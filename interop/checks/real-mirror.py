"""An audit across two running Kafka clusters finds the events that the mirror skipped."""

import json
import shutil
from pathlib import Path

import lab
import real_kafka

CASE = lab.ROOT / "testdata/audit/mirror-gap"
for cluster in ("source", "mirror"):
    shutil.copytree(CASE / "data" / cluster, f"{cluster}/data")

with (
    real_kafka.started(Path("source"), "log.retention.ms=-1") as source,
    real_kafka.started(Path("mirror"), "log.retention.ms=-1") as mirror,
):
    sides = ["--source-topic=orders", "--sink-topic=orders", "-b", source, "--sink-bootstrap-server", mirror]
    report = lab.eos_json("audit", "--key=order_id", *sides)
skipped = json.loads((CASE / "truth.json").read_text())["right"]["lost"]
lab.expect("keys", [(row["key"], row["status"]) for row in report["keys"]], [(key, "lost") for key in skipped])
lab.expect("certainty", [finding["certainty"] for finding in report["findings"]], ["proven"])
