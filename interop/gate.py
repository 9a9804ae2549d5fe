"""Runs a service through eos broker's gate, on the payments that invoicer.py writes."""

import json
import shlex
import sys
from typing import Any

import lab

INVOICER = [sys.executable, str(lab.ROOT / "interop/clients/invoicer.py")]
SEED = shlex.join([*INVOICER, "seed"])


def crash_each(*arguments: object) -> dict[str, Any]:
    """What each run that did not pass lost and duplicated, by its flags."""
    audit = ["--key", "id", "--source-topic", "payments", "--set", "offsets.topic.num.partitions=1"]
    done = lab.run(lab.EOS, "broker", "--fault", "crash-each", "--format", "json", *audit, *arguments, codes=(0, 1))
    runs = json.loads(done.stdout)["runs"]
    assert any("lose-answer" in str(run["flags"]) for run in runs), f"no response was lost: {runs}"
    failures = {run["flags"]: (run["lost"], run["duplicated"]) for run in runs if run["result"] != "passed"}
    lab.expect("the exit code", done.returncode, 1 if failures else 0)
    return failures


def at_three_commits(action: str, lost: int, duplicated: int) -> dict[str, Any]:
    return {f"--fault {action},nth={nth}": (lost, duplicated) for nth in (1, 2, 3)}
