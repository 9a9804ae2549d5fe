"""A kill around a real consumer's fifth commit repeats that payment under commit-last, and loses it under commit-first."""

import sys
from collections import Counter
from pathlib import Path

import lab

for fault, commit, times_booked in (
    ("kill-before", "last", 2),
    ("kill-after", "last", 1),
    ("kill-before", "first", 1),
    ("kill-after", "first", 0),
):
    ledger = Path(f"{fault}-{commit}")
    program = [sys.executable, lab.ROOT / "interop/clients/ledger.py", ledger, commit]
    lab.run(lab.EOS, "broker", "--fault", f"{fault},nth=5", "--", *program)
    expected = Counter({f"ORD-{order}": 1 for order in range(10)} | {"ORD-4": times_booked})
    lab.expect(f"the ledger after {fault}, commit {commit}", Counter(ledger.read_text().split()), expected)
