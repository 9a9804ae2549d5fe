"""What the checks of a running cluster share: holding a cluster, its fetched directory and its files against each other."""

import shutil
from pathlib import Path
from typing import Any

import lab

# What differs by design: where a batch lies in a file, and what is measured against the time of reading. Files also hold, and
# count as held back, the records of their first segment that lie below the log start.
OF_THE_SOURCE = {"file", "position", "records_held", "bytes_held", "age_ms", "reason", "next_step", "abort_command"}
# A broker that starts on a copy keeps the old records, and leaves the open transactions open.
FROZEN = [
    "log.retention.ms=-1",
    "log.cleaner.backoff.ms=86400000",
    "offsets.retention.minutes=52560000",
    "transaction.abort.timed.out.transaction.cleanup.interval.ms=86400000",
]


def without_source(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_source(inner) for name, inner in value.items() if name not in OF_THE_SOURCE}
    return [without_source(inner) for inner in value] if isinstance(value, list) else value


def verdicts(*source: object, key: str = "order_id") -> dict[str, Any]:
    """Of triage, dupes, txns and groups on one source."""
    triage = lab.eos_json("triage", *source, "--key", key)
    # An open transaction gets a warning by its age, which files cannot tell. Its verdict is in the table.
    alarms = [found for found in triage["findings"] if found["severity"] != "note" and found["id"] != "open-transaction"]
    bounds = ["topic", "partition", "log_start_offset", "log_end_offset", "last_stable_offset"]
    return {
        "findings": sorted(str([found.get(name) for name in ["id", "severity", "topic", "partition", "count"]]) for found in alarms),
        "partitions": [[row[name] for name in bounds] for row in triage["partitions"] if not row["topic"].startswith("__")],
        "open_transactions": without_source(triage["open_transactions"]),
        "groups": without_source(triage["groups"]),
        "duplicates": without_source(lab.eos_json("dupes", *source, "--key", key)["duplicates"]),
    }


def expect_same(what: str, actual: dict[str, Any], expected: dict[str, Any]) -> None:
    for name, value in expected.items():
        lab.expect(f"{name} of {what}", actual[name], value)


def open_verdicts(*source: object) -> list[tuple[str, str]]:
    return [(row["topic"], row["verdict"]) for row in lab.eos_json("txns", *source)["open_transactions"]]


def not_covered(report: Any) -> str:
    return "\n".join(line["message"] for line in report["not_covered"])


def copy_case(version: str, case: str, directory: Path) -> None:
    """For a broker to start on."""
    shutil.copytree(lab.ROOT / "testdata/kafka" / version / case / "data", directory / "data")
