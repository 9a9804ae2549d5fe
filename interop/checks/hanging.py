"""Late writes hang as on real Kafka. kafka-transactions.sh finds them, and its abort frees the readers."""

import lab
from workloads import Result, check, expect_same


def compare(broker: lab.Broker, ours: Result, real: Result) -> None:
    def find_hanging() -> list[list[str]]:
        rows = broker.tool("transactions", "find-hanging", "--broker-id", 1, "--max-transaction-timeout", 0)
        return sorted(row[:6] for row in rows[1:])

    # Kafka 4 reports the start of the batch in which the log starts; 3.9 and eos report the log start.
    for row in real.cluster["partitions"]:
        row["last_stable_offset"] = max(row["last_stable_offset"], row["log_start_offset"])
    expect_same(ours, real)
    lab.expect("find-hanging", find_hanging(), real.cluster["find_hanging"])

    for topic, partition, *_, start_offset in find_hanging():
        broker.tool("transactions", "abort", "--topic", topic, "--partition", partition, "--start-offset", start_offset)
    after = Result({}, broker.java("Oracle")).rows("partitions")
    lab.expect("still blocked", [row["topic"] for row in after if row["last_stable_offset"] < row["high_watermark"]], ["slow"])


check("hanging", compare, "transaction.partition.verification.enable=false")
