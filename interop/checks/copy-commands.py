"""The manual's copy commands work with BusyBox, on a plain layout and on Strimzi's, and their copies give the same verdicts."""

import re
import shutil
from pathlib import Path
from typing import Any

import busybox
import lab

CASES = lab.ROOT / "testdata/kafka/4.3.1"
LAYOUTS = ["data", "data/kafka-log1", "data-0/kafka-log1"]
ROOT = Path("var-lib-kafka").resolve()


def verdicts(path: object, topic: str, key: str) -> list[Any]:
    findings = lab.eos_json("triage", path, "--topic", topic, "--key", key)["findings"]
    return [(found["id"], found["certainty"], found["count"]) for found in findings]


pages = "".join((lab.ROOT / "docs" / page).read_text() for page in ["runbooks.md", "copying.md"])
blocks = [block for block in re.findall(r"```sh\n(.*?)```", pages, re.DOTALL) if "broker-1.tgz" in block and "$(" in block]
lab.expect("the tools of the copy commands", sorted(block.split()[0] for block in blocks), ["kubectl", "tar"])
# This kubectl runs what follows "--" here.
kubectl = busybox.tools() / "kubectl"
kubectl.write_text('#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done\nshift\nexec "$@"\n')
kubectl.chmod(0o755)

# The first needs the coordinators, and the second needs _schemas-0.
for case, topic, key in [("hanging", "payments", "order_id"), ("payloads", "avro-two-versions", "order.id")]:
    expected = verdicts(CASES / case / "data", topic, key)
    assert expected, f"{case} has no finding to compare"
    for layout in LAYOUTS:
        shutil.rmtree(ROOT, ignore_errors=True)
        shutil.copytree(CASES / case / "data", ROOT / layout)
        for block in blocks:
            Path("broker-1.tgz").unlink(missing_ok=True)
            busybox.shell("set -eo pipefail\n" + block.replace("/var/lib/kafka", str(ROOT)).replace("payments", topic))
            lab.expect(f"the verdicts on {case} in {layout}", verdicts("broker-1.tgz", topic, key), expected)
