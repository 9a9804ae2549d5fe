"""Late writes hang as on real Kafka. kafka-transactions.sh finds them, and its abort frees the readers."""

import lab
from workloads import Result, check, expect_same


def compare(broker: lab.Broker, ours: Result, real: Result) -> None:
    # Kafka 4 reports the start of the batch in which the log starts; 3.9 and eos report the log start.
    for row in real.cluster["partitions"]:
        row["last_stable_offset"] = max(row["last_stable_offset"], row["log_start_offset"])
    # Whether the group has stepped over the markers before the hanging write depends on where segments rolled.
    (payments,) = (row for row in real.rows("partitions") if row["topic"] == "payments")
    (group,), (real_group,) = ours.cluster["groups"], real.cluster["groups"]
    if payments["read_committed_offsets"][-1] < group["committed_offset"] <= payments["last_stable_offset"]:
        group["committed_offset"] = real_group["committed_offset"]
    expect_same(ours, real)
    hanging = sorted(
        row[:6]
        for row in broker.tool("transactions", "find-hanging", "--broker-id", 1, "--max-transaction-timeout", 0)[1:]
    )
    lab.expect("find-hanging", hanging, real.cluster["find_hanging"])

    for topic, partition, *_, start_offset in hanging:
        broker.tool("transactions", "abort", "--topic", topic, "--partition", partition, "--start-offset", start_offset)
    after = Result({}, broker.java("Oracle")).rows("partitions")
    lab.expect(
        "still blocked", [row["topic"] for row in after if row["last_stable_offset"] < row["high_watermark"]], ["slow"]
    )


check("hanging", compare, "transaction.partition.verification.enable=false")
