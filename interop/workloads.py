"""Runs a workload of kafka/workloads against eos broker, for comparison with what real Kafka gave."""

import json
import tempfile
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import lab

Row = dict[str, Any]
# Those with which each release was recorded.
SEEDS = {"4.3.1": 1, "3.9.1": 5}
SMALL = ["--set", "offsets.topic.num.partitions=3", "--set", "transaction.state.log.num.partitions=3"]


class Result(NamedTuple):
    """What a workload printed, and what Oracle then learned from the broker."""

    workload: Row
    cluster: dict[str, list[Row]]

    def rows(self, table: str, without: Collection[str] = ()) -> list[Row]:
        """In one order, but for the rows of some topics."""
        rows = [row for row in self.cluster[table] if row.get("topic") not in without]
        return sorted(rows, key=lambda row: (row.get("topic"), row.get("partition"), row.get("producer_id")))

    def visible(self, topic: str) -> list[int]:
        """How many records a read_committed consumer gets from each partition."""
        return [len(row["read_committed_offsets"]) for row in self.cluster["partitions"] if row["topic"] == topic]


def expect_same(ours: Result, real: Result, without: Collection[str] = ()) -> None:
    """In all but the topics whose offsets depend on timing."""
    lab.expect("what the workload saw", ours.workload, real.workload)
    for table in ("partitions", "producers", "transactional_ids", "groups"):
        our_rows, real_rows = ours.rows(table, without), real.rows(table, without)
        for our_row, real_row in zip(our_rows, real_rows, strict=False):
            lab.expect(f"a row of {table}", our_row, real_row)
        lab.expect(table, our_rows, real_rows)


def check(
    case: str, compare: Callable[[lab.Broker, Result, Result], None], *settings: str, release: str = "4.3.1"
) -> None:
    """The workloads sleep for fixed times, which a stalled machine can overrun: so a failed one is run once more."""
    truth = json.loads((lab.ROOT / "testdata/kafka" / release / case / "truth.json").read_text())

    def attempt() -> None:
        with lab.Broker(*SMALL, *(word for setting in settings for word in ("--set", setting))) as broker:
            workload = broker.java(case.title().replace("-", ""), tempfile.mkdtemp(), seed=SEEDS[release])
            compare(broker, Result(workload, broker.java("Oracle")), Result(truth["workload"], truth["cluster"]))
            if truth["ending"] == "kill":
                broker.kill()
        lab.check_files(broker.directory)

    try:
        attempt()
    except AssertionError as failure:
        print("note: the first attempt failed:", " ".join(str(failure).split())[:400])
        attempt()
