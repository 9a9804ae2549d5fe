"""One exactly-once test for every client.

A client writes a0 to a9 to "in" and aborts, then c0 to c9 and commits. As the group "copier" it reads "in" under
read_committed, and writes each value to "out" in a transaction that holds its offset. Kafka's Java client judges.
"""

import lab
from workloads import Result

LOST_ANSWERS = ["lose-answer,topic=in", "lose-answer,topic=out,nth=3", "lose-answer,request=EndTxn,nth=4"]


def check(*client: object) -> None:
    """The client's command gets the broker's address as its last argument, and prints each value that it copies."""
    with lab.Broker(*(word for fault in LOST_ANSWERS for word in ("--fault", fault))) as broker:
        copied = lab.run(*client, broker.address).stdout.split()
        cluster = Result({}, broker.java("Oracle"))
    lab.expect("what the client read", copied, [f"c{number}" for number in range(10)])
    partitions = {row["topic"]: row for row in cluster.rows("partitions")}
    lab.expect("committed in 'in'", partitions["in"]["read_committed_offsets"], list(range(11, 21)))
    lab.expect("committed in 'out'", partitions["out"]["read_committed_offsets"], list(range(0, 20, 2)))
    lab.expect(
        "offsets", cluster.rows("groups"), [{"group": "copier", "topic": "in", "partition": 0, "committed_offset": 21}]
    )
    lab.expect("answers lost", broker.said().count("lose-answer hit"), len(LOST_ANSWERS))
    assert broker.said().count("deduplicated a retry") >= 2, "the lost answers caused no retries"
    lab.check_files(broker.directory)
