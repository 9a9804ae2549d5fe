"""Commits, aborts, fencing, a timeout and a crashing read-process-write loop end as on Kafka, in both protocols."""

import lab
from workloads import Result, check, expect_same


def compare(_: lab.Broker, ours: Result, real: Result) -> None:
    # The coordinator logs each partition as it is added, and the loop may read its two partitions in either order.
    expect_same(ours, real, without={"__transaction_state", "__consumer_offsets", "orders-processed"})
    lab.expect("orders processed", ours.visible("orders-processed"), real.visible("orders-processed"))


check("transactions", compare)
check("transactions", compare, "transaction.version=0", release="3.9.1")
