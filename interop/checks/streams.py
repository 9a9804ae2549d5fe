"""Kafka Streams under exactly_once_v2 crashes twice, and its output is as exact as on real Kafka."""

import lab
from workloads import Result, check


def compare(_: lab.Broker, ours: Result, real: Result) -> None:
    assert ours.workload["times_processed"] > ours.workload["orders"], "no work was redone"
    for topic in ("orders", "receipts"):
        lab.expect(f"records in {topic}", ours.visible(topic), real.visible(topic))

    def shape(result: Result) -> object:
        partitions = [(row["topic"], row["partition"]) for row in result.rows("partitions")]
        return partitions, [row for row in result.rows("groups") if row["topic"] == "orders"]

    lab.expect("the topics, and the offsets in orders", shape(ours), shape(real))
    lab.expect("open transactions", [row for row in ours.rows("producers") if row["open_transaction_first_offset"]], [])


check("streams", compare)
