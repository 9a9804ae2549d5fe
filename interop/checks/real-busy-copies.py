"""No copy of a busy, healthy real broker gives a hanging verdict or an error, whenever each directory was copied.

BUSY_SECONDS sets how long it runs, and so how far apart the coordinators and the data can be. KAFKA_VERSION picks the broker.
BUSY_CUTS is how many more copies are made by cutting one partition short, as if it had been copied between two batches.
"""

import json
import os
import random
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import lab
import real_kafka

COPIES = 20
seen: Counter[str] = Counter()


def triage(directory: Path) -> None:
    # The compacted topic repeats no order either, so a duplicate anywhere would be false.
    report = lab.eos_json("triage", directory, "--key", "order_id")
    lab.expect(f"errors in {directory}", [found for found in report["findings"] if found["severity"] == "error"], [])
    seen.update(row["verdict"] for row in report["open_transactions"])
    seen.update(f"{found['severity']} {found['id']}" for found in report["findings"])


def cut_before(batch: dict[str, str], whole: Path, directory: Path) -> None:
    shutil.copytree(whole, directory, copy_function=os.link)
    segment = directory / Path(batch["file"]).relative_to(whole)
    kept = segment.read_bytes()[: int(batch["position"])]
    for file in segment.parent.glob("0*"):
        if file == segment or file.name[:20] > segment.name[:20]:
            file.unlink()
    segment.write_bytes(kept)


with real_kafka.started(Path("broker"), "log.cleaner.backoff.ms=200", "log.retention.check.interval.ms=500",
                        "log.initial.task.delay.ms=500", "log.index.size.max.bytes=12000"):
    with subprocess.Popen([*lab.JAVA, "Busy"], stdout=subprocess.PIPE, text=True) as workload:
        try:
            assert workload.stdout and workload.stdout.readline() == "busy\n"
            lab.wait_until("the first copied order", lambda: any(log.stat().st_size for log in Path("broker/data").glob("copies-*/*0000.log")))
            for number in range(COPIES):
                time.sleep(float(os.environ.get("BUSY_SECONDS", "20")) / COPIES)
                # Files vanish under it, as they do for a user.
                lab.run("cp", "-r", "broker/data", f"copy-{number}", codes=(0, 1))
                triage(Path("broker/data"))
        finally:
            workload.kill()

for number in range(COPIES):
    triage(Path(f"copy-{number}"))
    for other in {0, COPIES - 1, max(number - 1, 0), min(number + 1, COPIES - 1)} - {number}:
        mixed = Path(f"data-{number}-coordinators-{other}")
        shutil.copytree(f"copy-{number}", mixed, ignore=shutil.ignore_patterns("__transaction_state-*", "__consumer_offsets-*"), copy_function=os.link)
        for directory in [*Path(f"copy-{other}").glob("__transaction_state-*"), *Path(f"copy-{other}").glob("__consumer_offsets-*")]:
            shutil.copytree(directory, mixed / directory.name, copy_function=os.link)
        triage(mixed)

last = Path(f"copy-{COPIES - 1}")
dumped = lab.run(lab.EOS, "dump", last, "--topic", "orders", "--topic", "__[ct][or]*", "--format", "jsonl", codes=(0, 1))
batches = [json.loads(line) for line in dumped.stdout.splitlines()]
for batch in random.Random(1).sample(batches, min(len(batches), int(os.environ.get("BUSY_CUTS", "100")))):
    cut = Path(f"cut-{batch['topic']}-{batch['partition']}-{batch['base_offset']}")
    cut_before(batch, last, cut)
    triage(cut)
    shutil.rmtree(cut)
print(f"note: {dict(seen)}")
assert seen["open"] and seen["unconfirmed"], "the copies caught no open transaction"
