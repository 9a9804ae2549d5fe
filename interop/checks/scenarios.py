"""kafka-dump-log.sh finds every file of every scenario valid, under both transaction protocols."""

import json
from pathlib import Path

import lab

runs = [(row["name"], "--seed=3") for row in lab.eos_json("scenario", "list")["scenarios"]]
runs += [("exactly-once-loop", "--transaction-version=1"), ("hanging-transaction", "--transaction-version=2")]
outs = [Path(f"{number}-{name}") for number, (name, _) in enumerate(runs)]
for (name, flag), out in zip(runs, outs, strict=True):
    lab.run(lab.EOS, "scenario", "run", name, flag, "--out", out)

dumped = lab.check_files(*(out / "data" for out in outs))

# Valid files could still be empty: Kafka must see at least each record that the broker said it held.
partitions = [row for out in outs for row in json.loads((out / "truth.json").read_text())["cluster"]["partitions"]]
held, seen = sum(row["high_watermark"] for row in partitions), dumped.count("\n| offset: ")
assert seen >= held > 0, f"the scenarios wrote {held} records, and kafka-dump-log.sh shows {seen}"
